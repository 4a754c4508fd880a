"""Tables in which a miss costs the row's amount. The column `label` holds `bad` or `good`.

Two come with real costs from the package empulse. On the others, a false alarm costs the mean miss
times the share of the bad rows, so that an average row lies near the threshold.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.large_pools.sources import from_r

MOST_ROWS = 20_000


class Problem(NamedTuple):
    table: pd.DataFrame
    costs: dict
    kept: tuple[str, ...] = ()  # columns that only the costs use


def priced(table, is_bad, miss):
    table = table.assign(label=np.where(is_bad, "bad", "good"))
    table = table.sample(min(len(table), MOST_ROWS), random_state=0).reset_index(drop=True)
    alarm = float(table.eval(miss).mean() * (table.label == "bad").mean())
    return Problem(table, {("bad", "good"): miss, ("good", "bad"): alarm})


def lending_club():
    table = from_r("modeldata", "lending_club")
    return priced(table, table.pop("Class") == "bad", "0.75 * funded_amnt")


def risky_loans():
    table = from_r("openintro", "loans_full_schema")
    application = table.loc[:, :"term"].drop(columns=["emp_title", "state"])
    return priced(application, table.grade >= "E", "loan_amount")


def films():
    table = from_r("ggplot2movies", "movies").drop(columns="title")
    return priced(table, table.pop("Animation") == 1, "votes")


def diamonds():
    table = from_r("ggplot2", "diamonds")
    return priced(table, table.pop("cut") == "Fair", "price")


def flights():
    table = from_r("nycflights13", "flights").dropna(subset="arr_delay")
    known = ["month", "day", "sched_dep_time", "sched_arr_time", "dep_delay", "origin", "distance"]
    return priced(table[known], table.arr_delay > 120, "distance")


def tv_churn():
    from empulse.datasets import load_churn_tv_subscriptions

    data = load_churn_tv_subscriptions(backend=pd)
    own = {name: data.instance_costs[name] for name in ("fn_cost", "fp_cost", "tp_cost")}
    costs = {("bad", "good"): "fn_cost", ("good", "bad"): "fp_cost", ("bad", "bad"): "tp_cost"}
    table = data.data.assign(**own, label=np.where(data.target, "bad", "good"))
    return Problem(table, costs, tuple(own))


def vub_credit():
    from empulse.datasets import load_vub_credit_scoring

    data = load_vub_credit_scoring(backend=pd)
    table = data.data.assign(**data.instance_costs, label=np.where(data.target, "bad", "good"))
    costs = {("bad", "good"): "0.75 * cl", ("good", "bad"): "fp_cost"}
    return Problem(table, costs, ("cl", "fp_cost"))


def consumer_credit():
    table = from_r("modeldata", "credit_data")
    return priced(table, table.pop("Status") == "bad", "Amount")


def phone_churn():
    table = from_r("modeldata", "mlc_churn")
    return priced(table, table.pop("churn") == "yes", "total_day_charge + total_eve_charge")


def hotel_groups():
    table = from_r("modeldata", "hotel_rates")
    table = table.drop(columns=["country", "agent", "company", "arrival_date"])
    miss = "avg_price_per_room * (stays_in_weekend_nights + stays_in_week_nights)"
    return priced(table, table.pop("market_segment") == "groups", miss)


HALVES: dict[str, list[Callable[[], Problem]]] = {
    "tuning": [lending_club, risky_loans, films, diamonds, flights],
    "held-out": [tv_churn, vub_credit, consumer_credit, phone_churn, hotel_groups],
}
