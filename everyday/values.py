"""Made-up values, and the fields that forms and tables hold them in."""

import calendar
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Values:
    """One document's values, which share a currency and a style of dates."""

    def __init__(self, rng: random.Random, names: Sequence[str], words: Sequence[str]) -> None:
        self.rng, self._names, self._words = rng, names, words
        self._money = rng.choice(("${}", "£{}", "€{}", "{} EUR", "USD {}", "{}"))
        self._date = rng.choice(
            ("{d} {month} {y}", "{month} {d}, {y}", "{y}-{m:02}-{d:02}", "{d:02}/{m:02}/{y}")
        )

    def name(self) -> str:
        return self.rng.choice(self._names)

    def word(self) -> str:
        return self.rng.choice(self._words)

    def person(self) -> str:
        return f"{self.name()} {self.name()}"

    def firm(self) -> str:
        return f"{self.name()} {self.rng.choice(('Ltd', 'Inc.', 'GmbH', 'Group', '& Sons'))}"

    def money(self) -> str:
        return self._money.format(f"{round(10 ** self.rng.uniform(0.5, 4.3) * 4) / 4:,.2f}")

    def date(self) -> str:
        d, m, y = self.rng.randint(1, 28), self.rng.randint(1, 12), self.rng.randint(2015, 2030)
        return self._date.format(d=d, m=m, y=y, month=calendar.month_name[m])

    def time(self) -> str:
        return f"{self.rng.randint(5, 23):02}:{self.rng.randrange(0, 60, 5):02}"

    def number(self) -> str:
        return str(int(10 ** self.rng.uniform(0, 3.5)))

    def code(self) -> str:
        return f"{self.word()[:3].upper()}-{self.rng.randint(100, 99999)}"

    def phone(self) -> str:
        return f"{self.rng.choice(('', '(202) ', '+1 415 '))}555-01{self.rng.randint(0, 99):02}"

    def email(self) -> str:
        return f"{self.word()}{self.rng.choice(('', '.' + self.word()))}@example.com"

    def address(self) -> str:
        street = self.rng.choice(("Road", "Street", "Lane", "Avenue"))
        return f"{self.rng.randint(1, 300)} {self.name()} {street}, {self.name()}"

    def file(self) -> str:
        stem = self.rng.choice(("config", "settings", self.word(), f"{self.word()}_{self.word()}"))
        return (
            f"{stem}.{self.rng.choice(('yaml', 'json', 'toml', 'txt', 'log', 'csv', 'py', 'ini'))}"
        )

    def path(self) -> str:
        root = self.rng.choice(("/etc/", "/var/lib/", "~/.", "./", "C:\\Users\\", ""))
        separator = "\\" if root.startswith("C") else "/"
        return f"{root}{self.word()}{separator}{self.file()}" if root else self.file()

    def url(self) -> str:
        host = self.rng.choice(("https://", "http://", "www.", f"https://{self.word()}."))
        tail = self.rng.choice(("", f"/{self.word()}", ".html", f"?id={self.number()}"))
        return f"{host}example.org/{self.word()}{tail}"

    def version(self) -> str:
        return ".".join(str(self.rng.randint(0, 14)) for _ in range(3))

    def measure(self, *units: str) -> str:
        return f"{self.number()} {self.rng.choice(units)}"


class Field(NamedTuple):
    labels: list[str]
    questions: list[str]
    value: Callable[[Values], str]


def _fields(*rows: tuple[str, str, Callable[[Values], str]]) -> list[Field]:
    return [Field(labels.split("|"), asked.split("|"), value) for labels, asked, value in rows]


FORMS = [
    _fields(
        ("Invoice No|Invoice number|Reference", "What is the invoice number?", Values.code),
        ("Invoice date|Issued|Date of issue", "When was it issued?", Values.date),
        ("Due date|Payment due|Pay by", "When do I have to pay?|When is it due?", Values.date),
        ("Bill to|Customer|Client", "Who is being billed?|Who is the buyer?", Values.firm),
        ("Supplier|Vendor|Seller", "Who sold it?|Which company is charging us?", Values.firm),
        ("Subtotal|Net amount", "How much is it before tax?", Values.money),
        ("VAT|Sales tax|Tax", "How much tax is charged?", Values.money),
        ("Shipping|Delivery charge|Postage", "How much does delivery cost?", Values.money),
        ("Discount|Rebate", "How much was taken off?", Values.money),
        ("Deposit paid|Paid so far", "How much have we already paid?", Values.money),
        ("Total Due|Amount due|Balance due|Total", "How much do I owe?", Values.money),
    ),
    _fields(
        ("Booking reference|Confirmation code", "What is my booking number?", Values.code),
        ("Guest|Booked by|Passenger", "Whose name is it under?", Values.person),
        ("Check-in|Arrival|Start date", "When do we arrive?", Values.date),
        ("Check-out|Departure|End date", "When do we leave?", Values.date),
        ("Doors open|Opening time", "What time does it open?", Values.time),
        ("Closing time|Closes", "What time does it shut?", Values.time),
        ("Venue|Address|Location", "Where is it?|Where do I go?", Values.address),
        ("Phone|Tel|Telephone", "What number do I call?", Values.phone),
        ("Fax", "Where do I send a fax?", Values.phone),
        ("Email|E-mail", "Where do I write to?", Values.email),
        ("Cancellation fee", "What does it cost to cancel?", Values.money),
        ("Organiser|Host", "Who is running it?", Values.person),
    ),
    _fields(
        ("Version|Release", "Which version is this?", Values.version),
        ("Author|Written by", "Who wrote it?", Values.person),
        ("Maintainer|Owner", "Who looks after it?", Values.person),
        ("Homepage|Website", "Where is the web site?", Values.url),
        ("Bug tracker|Issues", "Where do I report a bug?", Values.url),
        ("Config file|Settings", "Where is it configured?", Values.path),
        ("Log file|Logs", "Where are the logs written?", Values.path),
        ("Port|Listen port", "Which port does it use?", Values.number),
        ("Timeout", "How long until it times out?", lambda v: v.measure("s", "seconds", "ms")),
        ("Memory|RAM", "How much memory does it need?", lambda v: v.measure("MB", "GB")),
        ("Last updated|Modified", "When was it last changed?", Values.date),
    ),
]
COLUMNS = _fields(
    ("Price|Cost|Fee", "How much is {}?|What does {} cost?", Values.money),
    ("Qty|Quantity|Stock", "How many {} are there?", Values.number),
    ("Owner|Contact|Lead", "Who is in charge of {}?", Values.person),
    ("Due|Deadline", "When is {} due?", Values.date),
    ("Start|Opens", "What time does {} start?", Values.time),
    ("End|Closes", "When does {} finish?", Values.time),
    ("Phone|Tel", "What number do I call for {}?", Values.phone),
    ("Email", "How do I email {}?", Values.email),
    ("Code|ID|SKU", "Which code does {} have?", Values.code),
    ("Weight", "How heavy is {}?", lambda v: v.measure("kg", "g", "lb")),
    ("Version", "Which version of {}?", Values.version),
    ("City|Office|Site", "Where is {}?", Values.name),
)
