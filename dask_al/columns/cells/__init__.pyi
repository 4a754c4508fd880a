from . import booleans as booleans
from . import dates as dates
from . import missing as missing
from . import numbers as numbers
from . import text_hashes as text_hashes
from . import vectors as vectors
