"""Write the tables of the unseen Critic cases: `python make_data.py OUT_DIR`.

wine, digits and iris ship with scikit-learn (UCI Machine Learning Repository: M. Forina et al.; E. Alpaydin and
C. Kaynak; R. A. Fisher). Every other table is simulated and is no basis for conclusions about its subject.
"""

import argparse
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.datasets import load_digits, load_iris, load_wine

SEED = 7


def draw(rng: Generator, logit: np.ndarray) -> np.ndarray:
    """Zero-or-one outcomes with the given log-odds."""
    return (rng.random(len(logit)) < 1 / (1 + np.exp(-logit))).astype(int)


def with_gaps(rng: Generator, values: np.ndarray, share: float) -> np.ndarray:
    """The values, with a random share of them missing."""
    return np.where(rng.random(len(values)) < share, np.nan, values)


def wine(_: Generator) -> pd.DataFrame:
    bunch = load_wine(as_frame=True)
    table = bunch.data.rename(columns={"od280/od315_of_diluted_wines": "od_ratio"})
    return table.assign(cultivar=bunch.target.map({0: "barolo", 1: "grignolino", 2: "barbera"}))


def digits(_: Generator) -> pd.DataFrame:
    bunch = load_digits()
    return pd.DataFrame(bunch.data.astype(int)).add_prefix("px").assign(digit=bunch.target)


def iris(_: Generator) -> pd.DataFrame:
    bunch = load_iris()
    table = pd.DataFrame(bunch.data, columns=["sepal_length", "sepal_width", "petal_length", "petal_width"])
    return table.assign(species=bunch.target_names[bunch.target])


def loans(rng: Generator) -> pd.DataFrame:
    """Consumer loans. `collection_calls` is counted after the outcome."""
    n = 2200
    age = rng.integers(20, 70, n)
    income = rng.lognormal(10.6, 0.45, n).round(-1)
    amount = (income * rng.uniform(0.05, 0.6, n)).round(-1)
    bureau = rng.normal(670, 65, n).round()
    dti = rng.gamma(4, 4.5, n).round(1)
    employed = np.minimum(rng.exponential(6, n), age - 18).round(1)
    purpose = rng.choice(["car", "home", "debt", "business", "other"], n, p=[0.25, 0.2, 0.3, 0.1, 0.15])
    broker = rng.integers(0, 400, n)
    logit = -1.9 - (bureau - 670) / 60 + (dti - 18) / 14 + 3 * (amount / income - 0.3) - 0.05 * (employed - 6)
    default = draw(rng, logit + 0.7 * (purpose == "business") - 0.02 * (age - 45) + rng.normal(0, 0.3, 400)[broker])
    return pd.DataFrame(
        {
            "loan_ref": [f"L{k}" for k in rng.choice(900_000, n, replace=False) + 100_000],
            "broker": [f"B{k:03d}" for k in broker],
            "region": rng.choice(["north", "south", "east", "west", "capital"], n),
            "age": age,
            "gender": rng.choice(["F", "M"], n),
            "income": income,
            "amount": amount,
            "term": rng.choice([24, 36, 60], n),
            "purpose": purpose,
            "bureau_score": bureau,
            "dti": dti,
            "years_employed": with_gaps(rng, employed, 0.12),
            "collection_calls": np.where(default, 1 + rng.poisson(5, n), rng.random(n) < 0.02),
            "defaulted": default,
        }
    )


def regions(_: Generator) -> pd.DataFrame:
    """A look-up table for `loans`."""
    return pd.DataFrame(
        {
            "region": ["capital", "east", "north", "south", "west"],
            "unemployment": [4.1, 6.8, 7.4, 5.2, 5.9],
            "rent_index": [148, 88, 81, 104, 97],
        }
    )


def houses(rng: Generator) -> pd.DataFrame:
    """House sales. `transfer_tax` is a share of the price."""
    n = 1400
    area = rng.lognormal(4.6, 0.35, n).round(1)
    district = rng.integers(0, 12, n)
    built = rng.integers(1900, 2022, n)
    km = rng.gamma(2.5, 3, n).round(2)
    condition = rng.integers(0, 4, n)
    log_price = 8.4 + 0.9 * np.log(area) + rng.normal(0, 0.2, 12)[district] - 0.025 * km + 0.08 * condition
    price = np.exp(log_price + 0.002 * (built - 1960) + rng.normal(0, 0.18, n)).round(-2)
    return pd.DataFrame(
        {
            "district": [f"D{k:02d}" for k in district],
            "street": [f"S{d:02d}-{k:02d}" for d, k in zip(district, rng.integers(0, 45, n), strict=True)],
            "area_m2": area,
            "rooms": np.clip(area / 28 + rng.normal(0, 0.7, n), 1, 9).round().astype(int),
            "built": built,
            "km_to_centre": km,
            "plot_m2": with_gaps(rng, (area * rng.uniform(1, 6, n)).round(), 0.15),
            "condition": np.array(["poor", "fair", "good", "new"])[condition],
            "transfer_tax": (0.04 * price + rng.choice([150, 300, 450], n)).round(),
            "price": price,
        }
    )


FILLER = (
    "the a my we it is was and but since today yesterday again after before please this that with for have been "
    "really just still also week month morning one other about when then team order time first last our"
)


def sentence(rng: Generator, own: str, others: str, signal: float) -> str:
    """A bag of words that leans towards its own topic, with a few rare tokens."""
    pools = [own.split(), others.split(), FILLER.split(), [f"ref{k}" for k in range(1500)]]
    picks = rng.choice(4, rng.integers(9, 22), p=[signal, 0.14, 0.76 - signal, 0.1])
    return " ".join(pools[k][rng.integers(len(pools[k]))] for k in picks)


def tickets(rng: Generator) -> pd.DataFrame:
    topics = {
        "billing": "invoice charged refund card payment receipt vat price subscription overdue",
        "login": "password locked reset account token username verify code signin expired",
        "shipping": "parcel courier tracking delayed address delivery warehouse customs lost depot",
        "bug": "crash error freeze screen button update blank timeout export broken",
    }
    queue = rng.choice(list(topics), 1200, p=[0.4, 0.27, 0.21, 0.12])
    body = [sentence(rng, topics[name], " ".join(topics.values()), 0.17) for name in queue]
    return pd.DataFrame({"channel": rng.choice(["mail", "chat", "web"], len(queue)), "body": body, "queue": queue})


def reviews(rng: Generator) -> pd.DataFrame:
    words = {
        "neg": "awful broke flimsy slow noisy returned waste leaking rude cheap faulty useless",
        "pos": "great sturdy love quick quiet perfect recommend comfortable bargain solid handy lovely",
    }
    mood = rng.choice(list(words), 900)
    text = [sentence(rng, words[name], " ".join(words.values()), 0.12) for name in mood]
    return pd.DataFrame({"text": text, "sentiment": mood})


def reviews_crawl(rng: Generator) -> pd.DataFrame:
    """Reviews of which many were crawled from more than one page."""
    table = reviews(rng).head(700)
    table = pd.concat([table, table.sample(600, replace=True, random_state=rng)])
    return table.sample(frac=1, random_state=rng)


def bikes(rng: Generator) -> pd.DataFrame:
    """Daily rentals, with a level that wanders."""
    day = pd.date_range("2021-01-01", periods=900)
    n = len(day)
    temp = 12 - 9 * np.cos(2 * np.pi * (day.day_of_year.to_numpy() - 15) / 365) + rng.normal(0, 3, n)
    rain = rng.exponential(5, n) * (rng.random(n) < 0.35)
    rentals = 1800 + rng.normal(0.5, 22, n).cumsum() + 55 * temp - 260 * np.log1p(rain) - 350 * (day.day_of_week > 4)
    return pd.DataFrame(
        {
            "day": day,
            "temp_c": temp.round(1),
            "rain_mm": rain.round(1),
            "wind_kmh": rng.gamma(4, 4, n).round(1),
            "rentals": np.maximum(rentals + rng.normal(0, 130, n), 30).astype(int),
        }
    )


def shops(rng: Generator) -> pd.DataFrame:
    """Weekly sales of twelve shops, sorted by shop and then by week."""
    week = pd.date_range("2022-01-03", periods=120, freq="7D")
    parts = []
    for shop in range(1, 13):
        promo = (rng.random(120) < 0.25).astype(int)
        price = rng.normal(4.5, 0.3, 120).round(2)
        level = rng.normal(6, 0.35) + rng.normal(0, 0.025, 120).cumsum() + 0.15 * np.sin(np.arange(120) / 8.3)
        units = np.exp(level + 0.3 * promo - 0.3 * (price - 4.5) + rng.normal(0, 0.08, 120)).astype(int)
        parts.append(pd.DataFrame({"shop": shop, "week": week, "promo": promo, "price": price, "units": units}))
    return pd.concat(parts)


def voices(rng: Generator) -> pd.DataFrame:
    """Ten recordings from each of 80 speakers; the diagnosis belongs to the speaker."""
    ill = rng.permutation(np.arange(80) % 2)
    traits = rng.normal(0, 1, (80, 10)) + np.outer(ill, [1.3, 1.1, -1.0, 0.8, 0.5, 0, 0, 0, 0, 0])
    values = traits.repeat(10, axis=0) + rng.normal(0, 0.45, (800, 10))
    table = pd.DataFrame(values.round(3)).add_prefix("mfcc_")
    table.insert(0, "speaker", [f"sp{k:02d}" for k in np.arange(80).repeat(10)])
    return table.assign(dysphonia=ill.repeat(10))


def cells(rng: Generator) -> pd.DataFrame:
    """Check-ups of 60 battery cells, each with its own rate of wear."""
    cell = np.arange(60).repeat(15)
    cycle = np.tile(np.arange(1, 16) * 50, 60)
    chamber, rate, mass = rng.uniform(15, 45, 60), rng.uniform(0.5, 3, 60), rng.normal(46, 0.6, 60)
    wear = (0.006 + 0.0003 * (chamber - 15) + 0.004 * rate) * rng.lognormal(0, 0.2, 60)
    return pd.DataFrame(
        {
            "cell_id": cell + 301,
            "cycle": cycle,
            "chamber_c": chamber[cell].round(1),
            "c_rate": rate[cell].round(2),
            "mass_g": mass[cell].round(2),
            "capacity_pct": (100 + rng.normal(0, 1.2, 60)[cell] - wear[cell] * cycle + rng.normal(0, 0.3, 900)).round(
                2
            ),
        }
    )


def biopsies(rng: Generator) -> pd.DataFrame:
    """Few samples and many genes, eight of which carry some signal."""
    responder = rng.permutation(np.arange(110) % 2)
    values = rng.normal(7, 1, (110, 400))
    values[:, rng.choice(400, 8, replace=False)] += 0.8 * responder[:, None]
    return pd.DataFrame(values.round(2)).add_prefix("g").assign(responder=responder)


def pumps(rng: Generator) -> pd.DataFrame:
    """One inspection per pump; about one in eight fails."""
    n = 1800
    table = pd.DataFrame(
        {
            "vibration": rng.lognormal(1, 0.4, n).round(3),
            "bearing_c": rng.normal(62, 8, n).round(1),
            "pressure_bar": rng.normal(6, 1.1, n).round(2),
            "rpm": rng.normal(1480, 90, n).round(),
            "hours": rng.integers(200, 30_000, n),
            "oil_ppm": rng.gamma(3, 9, n).round(1),
        }
    )
    z = (table - table.mean()) / table.std()
    logit = -3.5 + 1.2 * z.vibration + 0.9 * z.bearing_c + 0.7 * z.hours + 0.45 * z.pressure_bar**2 + 0.3 * z.oil_ppm
    return table.assign(failed=draw(rng, logit.to_numpy()))


def survey(rng: Generator) -> pd.DataFrame:
    """Short answers on few levels, so that different people often give the same row."""
    n = 1600
    pay, boss, balance = rng.integers(1, 6, (3, n))
    remote = rng.choice(["yes", "no"], n)
    left = draw(rng, 4.6 - 0.6 * pay - 0.7 * boss - 0.35 * balance - 0.5 * (remote == "yes"))
    return pd.DataFrame({"pay": pay, "manager": boss, "balance": balance, "remote": remote, "left": left})


def concrete(rng: Generator) -> pd.DataFrame:
    n = 700
    cement, water, slag = rng.uniform(150, 500, n), rng.uniform(140, 230, n), rng.uniform(0, 200, n)
    days = rng.choice([3, 7, 14, 28, 56, 90], n)
    strength = 6.5 * ((cement + 0.6 * slag) / water) ** 0.9 * np.log1p(days) ** 0.9 + rng.normal(0, 5.5, n) + 8
    columns = {"cement": cement, "water": water, "slag": slag, "sand": rng.uniform(600, 950, n), "days": days}
    return pd.DataFrame(columns).assign(mpa=strength).round(1)


def concrete_labs(rng: Generator) -> pd.DataFrame:
    """Two overlapping exports, stacked, each row under a new record number."""
    table = concrete(rng)
    table = pd.concat([table.iloc[:560], table.iloc[180:]], ignore_index=True)
    table.insert(0, "record", rng.permutation(len(table)) + 1)
    return table


def claims(rng: Generator) -> pd.DataFrame:
    """Insurance claims. Most frauds come from an archive whose numbers are in a later block."""
    n = 1300
    value, delay = rng.lognormal(7.6, 0.8, n).round(2), rng.poisson(6, n)
    months, prior = rng.integers(1, 160, n), rng.poisson(0.7, n)
    fraud = draw(rng, -1.1 + 0.6 * (np.log(value) - 7.6) + 0.12 * (delay - 6) - 0.01 * (months - 80) + 0.3 * prior)
    number = rng.choice(20_000, n, replace=False) + np.where(fraud & (rng.random(n) < 0.92), 540_000, 510_000)
    columns = {"value": value, "days_to_report": delay, "policy_months": months, "prior_claims": prior}
    return pd.DataFrame({"claim_no": number, **columns, "fraud": fraud})


def seeds(rng: Generator) -> pd.DataFrame:
    """Grains measured one variety after another, saved with the frame's index as an unnamed first column."""
    variety = np.arange(3).repeat(150)
    centre = np.array([[5.5, 3.2, 38, 2.7], [5.9, 3.4, 43, 3.4], [5.3, 3.0, 35, 4.0]])
    values = centre[variety] + rng.normal(0, [0.35, 0.25, 6, 1.2], (450, 4))
    table = pd.DataFrame(values.round(2), columns=["length", "width", "weight_mg", "asymmetry"])
    table.insert(0, "", np.arange(450))
    return table.assign(variety=np.array(["amber", "durum", "spelt"])[variety])


TABLES = [
    wine,
    digits,
    iris,
    loans,
    regions,
    houses,
    tickets,
    reviews,
    reviews_crawl,
    bikes,
    shops,
    voices,
    cells,
    biopsies,
    pumps,
    survey,
    concrete,
    concrete_labs,
    claims,
    seeds,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path)
    folder = parser.parse_args().out_dir
    folder.mkdir(parents=True, exist_ok=True)
    for make in TABLES:
        # One stream per table, so that adding a table changes no other.
        rng = np.random.default_rng([SEED, zlib.crc32(make.__name__.encode())])
        make(rng).to_csv(folder / f"{make.__name__}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
