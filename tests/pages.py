"""Read a report as a browser would."""

import base64
import io
from pathlib import Path

import pandas as pd
from bs4 import BeautifulSoup
from helpers import client


def artifacts_of(result):
    return Path(client().download_artifacts(result["run_id"], ""))


class Page:
    def __init__(self, file="report.html"):
        self.soup = BeautifulSoup(Path(file).read_text(encoding="utf-8"), "html.parser")
        self.text = " ".join(self.soup.body.get_text(" ").split())

    @property
    def figures(self):
        """Each one's SVG, by its name."""
        found = self.soup.select("figure.picture")
        return {
            each["id"].removeprefix("figure-"): base64.b64decode(each.img["src"].partition(",")[2]).decode()
            for each in found
        }

    def copy(self, name, kind):
        return self.soup.select_one(f"#table-{name}").find("summary", string=kind).find_next("pre").string

    def table(self, name):
        return pd.read_csv(io.StringIO(self.copy(name, "CSV")))

    def section(self, title):
        return " ".join(self.soup.find("h2", string=title).parent.get_text(" ").split())
