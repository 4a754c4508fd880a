"""The sites that publish the built-in data sets, and the SHA-256 of each file."""

from dask_al.datasets.files import PublicFile

ESL = "https://hastie.su.domains/ElemStatLearn/datasets"
LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass"
UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"

_SHA256 = {
    "abalone.data": "de37cdcdcaaa50c309d514f248f7c2302a5f1f88c168905eba23fe2fbc78449f",
    "column_2C.dat": "79cab246a0d4a1863c27095e30729aea5ce2b5e7241e5c01d7e31a55173cf6d2",
    "german.data": "b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871",
    "glass.scale": "7c847cf67bc3dceda40890c37044cc569b2603c2ca4508e01faeaa0d521e52e5",
    "letter.scale": "ce2c7df15cc5742dc4382d59079181c97c21e0beaa0af53c84cc5745c69f1020",
    "letter.scale.t": "07522ccbf54187fae6d560d1712b88c41ea1f7e8d19491c5adcc22ee37a075da",
    "magic04.data": "e9314b7ebd4b4b59a3b3d65f7316663963777b16a46786877651dbbaa640b36a",
    "mammographic_masses.data": "072051c896fb14f8f25c64eed30ba1333290af41e6c9ffad4e1ca573daa865a8",
    "seeds_dataset.txt": "1f3f83c0d8485ae9148061389d19628607e3f5660e3d6f40ec9102fb398bb12f",
    "segment.scale": "7c25c4529b8c84d047bc546e1e1f9a3f671c36d77f5469fb845b6e4a15bdd629",
    "shuttle.tst": "f776934a628d9b94c482cb058a76ddaa63823e0f74aec065813c9dff3b89d661",
    "Skin_NonSkin.txt": "e30c0a845385dcc95a45c45ed263465674a49638e98ef740afd520769c7714a4",
    "svmguide4": "377d2c73fc8f1d76da25e1ee7c4526aac2f1cba9c7cb2b2a25d0735a4b437e09",
    "svmguide4.t": "f5a5839d955f3eb6e379f5b226869b79bf8245bcda891649105858e4cdc61695",
    "vehicle.scale": "f5bcfc5545c0f674b372e8dc3e41752efa287d4e04cb920150c51cd9c3df7b86",
    "vowel.scale": "89ecbd4590cabc23b001cbd2d90128efe3c8ad02540ce1a08ef367b98d765585",
    "vowel.scale.t": "b96670a92b4d4d711db91ecc6c89bf7d75347a1ef1f196f5876575f1c5f9a240",
    "yeast.data": "7cf61776fc04f527f93bf57a327b863893a1225d82df02d457e8950173218258",
    "zip.test.gz": "8dacc3c6e136af6c3488de9e5113a7daf140c8c2f1f0b61c54ee02f03f1a962f",
    "zip.train.gz": "66ebf231ab51f2cf6ac1a892d0f98ccffee1079d7a5db638c1f11f366046ca16",
}


def published(url: str, member: str | None = None) -> PublicFile:
    """The file at `url`, or the file `member` of the zip archive there."""
    name = member or url.rpartition("/")[2]
    return PublicFile(name, url, _SHA256[name])
