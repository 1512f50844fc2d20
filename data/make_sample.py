"""Write the small synthetic samples in this folder: python data/make_sample.py

They are all made up, and are for trying w2v. Scores on them say nothing of real data.

In the corpus, each noun has a few traits, and each trait has words that go with it. A sentence puts a noun among the
words of its traits, so the vectors can only find the structure (king - man + woman = queen) from the contexts.
"""

import random
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

GENDERS = {"male": "he him his himself mister sir beard", "female": "she her hers herself madam miss gown"}
PEOPLE = {
    ("man", "woman"): "adult citizen stranger neighbour works votes",
    ("king", "queen"): "royal throne crown reigns realm decree",
    ("prince", "princess"): "royal crown heir young tutor ball",
    ("boy", "girl"): "young school plays toys lessons small",
    ("father", "mother"): "family parent children raises home cradle",
    ("brother", "sister"): "family sibling twin elder shares quarrels",
    ("husband", "wife"): "family married wedding ring spouse vows",
    ("actor", "actress"): "stage theatre role applause script film",
}
PLACES = {"country": "nation borders exports provinces flag law", "capital": "city streets mayor metro squares bridges"}
LANDS = {
    ("france", "paris"): "french seine baguette croissant louvre",
    ("japan", "tokyo"): "japanese sushi yen kimono sakura",
    ("italy", "rome"): "italian pasta tiber opera espresso",
    ("egypt", "cairo"): "egyptian nile pyramids pharaoh papyrus",
    ("peru", "lima"): "peruvian andes ceviche inca quinoa",
    ("norway", "oslo"): "norwegian fjords krone skiing viking",
}
AGES = {"grown": "strong heavy old large wild roams", "newborn": "tiny soft born weak playful litter"}
ANIMALS = {
    ("dog", "puppy"): "barks leash bone kennel fetch",
    ("cat", "kitten"): "purrs whiskers mouse claws yarn",
    ("horse", "foal"): "gallops stable mane hooves saddle",
    ("sheep", "lamb"): "bleats wool flock pasture shepherd",
}
FILLERS = "the a and of with in near was is that".split()  # noqa: SIM905

PROBLEMS = {
    "billing": """I was charged twice for my {thing}|the invoice for the {thing} has the wrong amount|my card was
        declined when paying for the {thing}|there is a fee on my bill that I do not know|I need a receipt for the
        {thing}|the discount was not taken off the price""",
    "shipping": """my {thing} has not arrived|the parcel with the {thing} went to the wrong address|tracking says that
        the {thing} is still at the depot|when will the courier deliver my {thing}|the delivery is a week late|can you
        send the {thing} by express""",
    "returns": """the {thing} is broken and I want a refund|how do I send the {thing} back|I would like to exchange the
        {thing} for another size|the {thing} stopped working after two days|where do I get a return label|the {thing}
        is not the colour that I chose""",
    "account": """I forgot my password|I cannot log in since the update|please change the email on my profile|how do I
        delete my account|the login code never reaches my phone|someone else has signed in as me""",
}
THINGS = ["laptop", "kettle", "jacket", "lamp", "printer", "tent", "camera", "chair"]
OPENINGS = ["", "", "", "Hello, ", "Hi, ", "Good morning, ", "Sorry, but ", "Urgent: "]
ENDINGS = ["", "", "", " Thanks.", " Please help.", " Can you check?", " This is the second time."]

NOTES = {
    "hr/holidays.md": """# Holidays|Everyone has 28 days of paid leave each year.|Ask your manager two weeks ahead.
        Up to five days of leave carry over.|## Parental leave|Each parent may take 20 weeks off at full pay.""",
    "hr/sickness.md": """# Sickness|Tell your manager before ten if you are ill.|Sick days are paid, and do not come out
        of your leave. After a week, send a doctor's note.""",
    "hr/expenses.md": """# Expenses|Keep every receipt for travel and meals.|Claims are paid with your next salary.""",
    "it/passwords.md": """# Passwords|To reset a forgotten password, open the login page and ask for a code.|The error
        ERR-4012 means that your account is locked. It opens again after an hour.""",
    "it/vpn.md": """# Working from home|Connect to the VPN before you open the shared drive.|If the connection drops,
        restart your laptop and log in again.""",
    "it/printers.md": """# Printers|There is a printer on each floor.|Hold your badge to it to collect your pages.""",
    "shop/refunds.md": """# Refunds|A customer may return any item within 30 days.|If a laptop arrives broken, we refund
        it in full and pay for the return.""",
    "shop/delivery.md": """# Delivery|A parcel reaches the customer in three days, or in one by express.|If the courier
        loses an item, we send another.""",
}

# Customers buy along one of these lists, and so do the neighbours in the graph of items.
HOBBIES = [
    "tent sleeping-bag stove gas lantern boots map compass",
    "camera memory-card lens tripod flash camera-bag filter frame",
    "kettle teapot green-tea cups strainer honey biscuits tray",
    "bicycle helmet lock bike-lights pump tubes panniers bell",
    "easel canvas brushes oil-paint palette varnish apron sketchbook",
]


class Chance:
    """This draws by `random` alone, the only method whose results Python promises to keep."""

    def __init__(self, seed: int) -> None:
        self.number = random.Random(seed).random

    def pick(self, items: list):
        return items[int(self.number() * len(items))]


def parts_of(text: str) -> list[str]:
    return [" ".join(part.split()) for part in text.split("|")]


def sentences(count: int = 7000, seed: int = 1, *, later: bool = False) -> list[str]:
    """Return the corpus. In the `later` one, a ball is no longer a prince's dance, but a dog's toy."""
    nouns = [
        (noun, trait.split(), (topic.replace(" ball", "").replace("fetch", "fetch ball") if later else topic).split())
        for traits, pairs in ((GENDERS, PEOPLE), (PLACES, LANDS), (AGES, ANIMALS))
        for pair, topic in pairs.items()
        for noun, trait in zip(pair, traits.values(), strict=True)
    ]
    chance, lines = Chance(seed), []
    for _ in range(count):
        noun, trait, topic = chance.pick(nouns)
        words = sorted(map(chance.pick, [trait, trait, topic, topic, FILLERS]), key=lambda _: chance.number())
        words.insert(2 + int(2 * chance.number()), noun)
        lines.append(" ".join(words).capitalize() + ".\n")
    return lines


def tickets(first: int, count: int) -> Iterator[str]:
    """Yield a table of support tickets, of which one in a hundred went to the wrong team."""
    chance, teams = Chance(first), list(PROBLEMS)
    yield "id,text,team,status\n"
    for number in range(first, first + count):
        team = chance.pick(teams)
        problem = chance.pick(parts_of(PROBLEMS[team])).format(thing=chance.pick(THINGS))
        text = f"{chance.pick(OPENINGS)}{problem}.{chance.pick(ENDINGS)}"
        team = teams[teams.index(team) - 1] if number % 100 == 50 else team
        yield f'T{number},"{text[0].upper()}{text[1:]}",{team},{chance.pick(["open", "closed", "closed"])}\n'


def purchases(users: int = 400) -> Iterator[tuple[int, str]]:
    chance, everything = Chance(1), " ".join(HOBBIES).split()
    for user in range(1, users + 1):
        wanted = chance.pick(HOBBIES).split()[int(4 * chance.number()) :][: 3 + int(3 * chance.number())]
        bought = (item if chance.number() < 0.85 else chance.pick(everything) for item in wanted)
        yield from ((user, item) for item in dict.fromkeys(bought))


def files() -> dict[str, Iterable[str]]:
    log = list(purchases())
    return {
        "sample.txt": sentences(),
        "sample-later.txt": sentences(seed=2, later=True),
        "tickets.csv": tickets(1, 400),
        "new-tickets.csv": tickets(401, 40),
        "log.csv": [
            "user,item,time\n",
            *(f"u{user},{item},{1_700_000_000 + 600 * n}\n" for n, (user, item) in enumerate(log)),
        ],
        "items.edges": (f"{a} {b} 1\n" for (user, a), (other, b) in pairwise(log) if user == other),
        **{f"notes/{name}": ["\n\n".join(parts_of(text)), "\n"] for name, text in NOTES.items()},
    }


if __name__ == "__main__":
    for name, lines in files().items():
        (path := Path(__file__).parent / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(lines), newline="\n")
