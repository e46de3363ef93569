"""Takes page.png afresh. Run it from the repository's root, with chromium on PATH."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    # A copy, so that the page shows the paths that a user would see.
    shutil.copytree("configs", Path(folder, "configs"))
    command = ["ascdist", "launch", "configs/race.yaml", "--json", "report.json", "--html", "page.html"]
    subprocess.run(command, cwd=folder, check=False)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1440, "height": 820}, device_scale_factor=1.5, offline=True)
    page.goto(Path(folder, "page.html").as_uri())
    page.locator("#status", has_text="shown").wait_for()
    page.screenshot(path=Path(__file__).with_name("page.png"))
