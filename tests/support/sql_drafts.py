"""Queries with sound syntax whose names are drawn blindly, so that only some are in scope.

They keep clear of what `docs/reference/sql.md` says is left out, so `grammars.sql` must take one
exactly if SQLite prepares it.
"""

TABLES = {"t": ["a", "b"], "u": ["a", "c"], "v": ["d"]}


class Drafter:
    def __init__(self, rng):
        self.rng = rng

    def pick(self, options):
        return self.rng.choice(options.split("|"))

    def sometimes(self, chance, write):
        return write() if self.rng.random() < chance else ""

    def name(self, options):
        return self.pick('{}|{}|{}|{}|"{}"|[{}]|`{}`').format(self.pick(options))

    def column(self, more=""):
        qualifier = self.sometimes(0.4, lambda: self.name("t|u|x|X|y") + ".")
        return qualifier + self.pick(f"a|A|b|c|d|[a]|`c`{more}")

    def value(self, depth, more=""):
        shape = self.pick("{0}|{0}|{0}|{0}|{0}+1|abs({0})|CASE WHEN {0} THEN 'a' END|nested")
        if shape == "nested":
            return f"({self.select(depth - 1)})" if depth else "NULL"
        return shape.format(self.column(more))

    def sources(self, depth):
        text = ""
        # No two have one name.
        for own, alias in self.rng.sample(list(zip("tuv", "xyz", strict=True)), 2):
            is_derived = depth and self.rng.random() < 0.2
            source = f"({self.select(depth - 1)})" if is_derived else self.name(own)
            source += self.pick(f"| {alias}| AS {alias}")
            if text:
                return text + self.pick(
                    ", {}| JOIN {}| NATURAL JOIN {}| LEFT JOIN {} USING (a)| JOIN {} ON {} = 1"
                ).format(source, self.column())
            text = source
            if self.rng.random() < 0.5:
                break
        return text

    def select(self, depth):
        results = [self.value(depth) + self.pick("|| AS n| d") if self.rng.random() < 0.8 else "*"]
        results += self.pick("||||'k' m|x.*|count(*) AS m").split("|")
        text = f"SELECT {', '.join(filter(None, results))} FROM {self.sources(depth)}"
        text += self.sometimes(0.3, lambda: f" WHERE {self.value(depth)} > 0")
        return text + self.sometimes(0.15, lambda: f" GROUP BY {self.pick('1|2|3|a|n|m')}")

    def query(self):
        text = self.select(1)
        if self.rng.random() < 0.3:
            head = f"WITH w{self.pick('||(a)|(a, d)')} AS ({self.select(0)})"
            sources = self.pick("w|w x|w, u|t JOIN w y USING (a)")
            text = f"{head} SELECT {self.value(0, '|n|m')} FROM {sources}"
        if self.rng.random() < 0.2:
            return f"{text} UNION {self.select(0)}{self.pick('| ORDER BY 1| ORDER BY 3')}"
        return text + self.sometimes(0.4, lambda: f" ORDER BY {self.value(0, '|n|m')}")
