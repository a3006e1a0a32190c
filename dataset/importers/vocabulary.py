"""One name for each type of appliance, so that datasets which spell it differently can be used together."""

import re

from .text import key

_SPELLINGS = {
    "air_conditioner": "airconditioner airconditioning ac",
    "coffee_maker": "coffeemaker coffeemachine",
    "compact_fluorescent_lamp": "cfl",
    "dishwasher": "dishwasher dishwaser",
    "fluorescent_lamp": "lumilux",
    "fridge": "refrigerator fridgefreezer",
    "furnace": "furance",
    "hair_dryer": "hairdryer hairdrayer",
    "hair_iron": "straighteners",
    "kettle": "waterkettle",
    "light_bulb": "incandescentlightbulb lightbulb bulb halogen krypton",
    "miscellaneous": "miscellaeneous",
    "raclette": "rc106",
    "television": "tv",
    "vacuum_cleaner": "vacuum vacuumcleaner vacuumclearner hoover",
    "washing_machine": "washingmachine washerdryer washer",
    "1_phase_async_motor": "nistra 1phaseasynmotor",
    "3_phase_async_motor": "3phaseasynmotor",
}
_NAMES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}


def appliance_name(text: str) -> str:
    """Return the usual name of a type, or words in lower case with underscores. Other text stays as it is."""
    words = plain_name(re.sub("(?<=[a-z]{2})(?=[A-Z][a-z])", "_", text))
    return _NAMES.get(key(text)) or (words if words and re.fullmatch(r"[\w\s.()-]+", text) else text[:100])


def plain_name(text: str) -> str:
    """Return `text` in lower case with underscores, as it can be typed in a manifest."""
    return re.sub(r"\W+", "_", text.lower()).strip("_")[:100]
