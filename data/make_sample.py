"""Write sample.txt, a small synthetic corpus for a first run: python data/make_sample.py

Each noun has a few traits, and each trait has words that go with it. A sentence puts a noun among the words of its
traits, so the vectors can only find the structure (king - man + woman = queen) by learning it from the contexts.
"""

import random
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


def sentences(count: int = 7000, seed: int = 1) -> list[str]:
    nouns = [
        (noun, trait.split(), topic.split())
        for traits, pairs in ((GENDERS, PEOPLE), (PLACES, LANDS), (AGES, ANIMALS))
        for pair, topic in pairs.items()
        for noun, trait in zip(pair, traits.values(), strict=True)
    ]
    chance = random.Random(seed).random  # the only method whose results Python promises to keep

    def pick(items: list):
        return items[int(chance() * len(items))]

    lines = []
    for _ in range(count):
        noun, trait, topic = pick(nouns)
        words = sorted([pick(trait), pick(trait), pick(topic), pick(topic), pick(FILLERS)], key=lambda _: chance())
        words.insert(2 + int(2 * chance()), noun)
        lines.append(" ".join(words).capitalize() + ".\n")
    return lines


if __name__ == "__main__":
    Path(__file__).with_name("sample.txt").write_text("".join(sentences()), newline="\n")
