"""Follow-up simulated from a known hazard."""

import numpy as np
import pandas as pd

AGES = np.arange(30, 95)


BASELINE, MORTALITY = 0.003 * np.exp((AGES - 50) / 25), 0.003 * np.exp((AGES - 50) / 11)


def lives(log_rr, rng):
    """Ages at onset and at death, for people who are well at 30."""

    def age_at(hazard, relative):
        draw = rng.exponential(size=len(log_rr)) / relative
        return np.interp(draw, np.r_[0, np.cumsum(hazard)], np.r_[AGES, 95], right=np.inf)

    return age_at(BASELINE, np.exp(log_rr)), age_at(MORTALITY, 1)


def follow(log_rr, rng):
    onset, death = lives(log_rr, rng)
    entry = rng.uniform(40, 70, len(log_rr))
    exit = np.minimum.reduce([onset, death, entry + rng.uniform(7, 16, len(entry))])
    event = np.select([exit == onset, exit == death], [1, 2])
    people = pd.DataFrame({"entry": entry, "exit": exit, "event": event, "had_it": onset < entry})
    return people[death > entry]


def nested(people, rng):
    """Every case, and a sample of the others that favours the old."""
    chance = np.where(people["event"] == 1, 1, np.where(people["entry"] > 55, 0.3, 0.1))
    return people.assign(weight=1 / chance)[rng.random(len(people)) < chance]
