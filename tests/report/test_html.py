"""The page in a headless browser with no network, used as a reader would use it."""

import linecache

import pytest

from ascdist.analysis.layout import lay_out
from ascdist.report import html
from tests.report.runs import case, recorded

SETTLED = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
POINT = """async (instruction) => {
  const { painter, run } = await ready, box = painter.canvas.getBoundingClientRect();
  instruction ??= (await ready).state.markers[0].instruction;
  const [left, right] = painter.edges(run.start[instruction], run.end[instruction]);
  return { x: box.x + (left + right) / 2, y: box.y + painter.middleOf(instruction) };
}"""
PAINTED = """async (name) => {
  const { painter } = await ready, { width, height } = painter.canvas;
  const wanted = parseInt(painter.theme(name).slice(1), 16), { data } = painter.pen.getImageData(0, 0, width, height);
  const colours = new DataView(data.buffer);
  let count = 0;
  for (let at = 0; at < data.length; at += 4) count += colours.getUint32(at) >>> 8 === wanted;
  return count;
}"""


class Reader:
    def __init__(self, page):
        self.page = page

    def view(self, expression):
        self.page.evaluate(SETTLED)
        return self.page.evaluate(f"ready.then((view) => {expression})")

    def cores(self):
        return self.view("view.rows.list.filter((row) => row.type === 'core').map((row) => row.core.name)")

    def span(self):
        return self.view("view.state.to - view.state.from")

    def pixels(self, colour):
        self.page.evaluate(SETTLED)
        return self.page.evaluate(PAINTED, colour)

    def point(self, instruction=None):
        self.page.evaluate(SETTLED)
        return self.page.evaluate(POINT, instruction)

    def texts(self, selector):
        return [text.strip() for text in self.page.locator(selector).all_text_contents()]


@pytest.fixture(scope="module")
def context(browser):
    with browser.new_context(offline=True, viewport={"width": 1400, "height": 850}) as context:
        yield context


@pytest.fixture
def show(context, tmp_path):
    page, path, mishaps = context.new_page(), tmp_path / "page.html", []
    page.on("pageerror", lambda error: mishaps.append(error))
    page.on("console", lambda message: message.type == "error" and mishaps.append(message.text))
    page.on("request", lambda request: request.url != path.as_uri() and mishaps.append(request.url))

    def show(report, timeline):
        path.write_bytes(html.render(report, timeline))
        page.goto(path.as_uri())
        page.evaluate("ready.then(() => {})")
        return Reader(page)

    yield show
    page.close()
    assert mishaps == []


def show_case(show, name):
    return show(case(name).report, case(name).timeline)


def line_of(place):
    return linecache.getline(place.file, place.line).strip()


def test_a_race_opens_on_both_of_its_sides(show):
    reader, race = show_case(show, "wait-blocks-one-pipe"), case("wait-blocks-one-pipe").errors[0]
    assert reader.texts(".finding[open] .message") == [race.message.replace("`", "")]
    assert reader.texts(".listing .current") == [line_of(site) for site in race.sites]
    assert "not a cycle estimate" in reader.texts(".legend")[0]
    assert all(reader.pixels(colour) > 100 for colour in ("work", "set", "wait", "blocked", "error"))
    reader.page.mouse.move(**reader.point())
    assert f"{race.sites[0].core} {race.sites[0].pipe}, step" in reader.texts("#tooltip")[0]


def test_a_click_on_a_site_shows_it_and_its_callers(show):
    reader, site = show_case(show, "wait-blocks-one-pipe"), case("wait-blocks-one-pipe").errors[0].sites[1]
    reader.page.locator(".finding[open] .site").nth(1).click()
    assert reader.texts(".listing .current") == [line_of(site)]
    assert reader.view("view.run.laneOf(view.state.chosen).pipe") == site.pipe
    reader.page.locator(".source nav button").nth(1).click()
    assert reader.texts(".listing .current") == [line_of(site.stack[0])]


def test_a_wait_names_the_set_that_released_it(show):
    reader = show_case(show, "mode2-to-vector")
    wait = reader.view("view.run.waiter.find((at) => view.run.stepOf(at).title.startsWith('wait flag'))")
    reader.page.mouse.click(**reader.point(wait))
    assert "released by aic0 FIX at modes.py" in reader.texts("#tooltip")[0]
    assert "wait" in reader.texts(".listing .current")[0]


def test_arrows_and_counters_can_be_put_away(show):
    reader = show_case(show, "window-15")
    assert reader.pixels("counter") > 100
    reader.page.uncheck("#counters")
    assert reader.pixels("counter") == 0
    reader.page.click("#zoom-in")
    clear = reader.pixels("paper")
    reader.page.uncheck("#arrows")
    assert reader.pixels("paper") > clear


def test_a_counter_that_only_pulses_is_not_drawn_as_held_when_zoomed_out(show):
    reader = show_case(show, "cube-vector")
    close_up = reader.pixels("counter")
    reader.page.set_viewport_size({"width": 450, "height": 1000})
    reader.page.click("#fit")
    assert reader.view("view.painter.scale") < 1
    assert reader.pixels("counter") < close_up


def test_a_cyclic_hang_shows_every_site_and_what_never_ends(show):
    reader = show_case(show, "heads-15")
    located = reader.view("view.state.markers.map((marker) => marker.instruction !== null)")
    assert located == [True] * len(case("heads-15").errors[0].sites)
    assert reader.pixels("stuck") > 1000


def test_a_multi_stream_hang_shows_who_holds_the_chip(show):
    reader = show_case(show, "streams-share-chip")
    assert min(reader.pixels("stream-0"), reader.pixels("stream-1")) > 10_000
    waiting = reader.view("view.rows.list.filter((row) => row.type === 'unstarted').map((row) => row.text)")
    assert waiting == [f"launch {number}, barrier_only: 2 of 4 blocks never started" for number in (0, 1)]


def test_a_whole_chip_folds_filters_and_zooms(show):
    reader = show_case(show, "cube-vector-whole-chip")
    assert reader.cores() == ["aic0", "aiv0.0", "aiv0.1"]
    x, y = reader.view("[view.rows.list[1].link[0] + 5, view.rows.list[1].top + AXIS_HEIGHT + 5]")
    reader.page.click("#timeline", position={"x": x, "y": y})
    assert len(reader.cores()) == 34
    reader.page.uncheck("#fold")
    assert len(reader.cores()) == 96
    reader.page.fill("#filter", "aiv3 aic1* MTE3")
    assert reader.cores() == ["aiv3.0", "aiv3.1"]
    work = reader.pixels("work")
    reader.page.fill("#filter", "aiv3 MTE3 wait")
    assert reader.pixels("work") < work / 10
    whole = reader.span()
    reader.page.click("#zoom-in")
    assert reader.span() == pytest.approx(whole / 2)
    reader.page.keyboard.press("d")
    assert reader.view("view.state.from") == pytest.approx(whole / 4 + whole / 10)
    reader.page.click("#fit")
    assert reader.span() == pytest.approx(whole)


def test_drawing_is_bounded_by_the_screen_and_not_by_the_run(show):
    config = dict(case("burst-of-15").report.config)
    launch = config["streams"]["s0"][0]
    config["streams"] = {"s": [launch | {"args": launch["args"] | {"count": 10_000}}]}
    result = recorded(config)
    reader = show(result.report, result.timeline)
    count = "let boxes = 0; view.painter.pen.fillRect = () => boxes++; view.fit(); view.paint(); return boxes"
    assert 100 < reader.view(f"{{ {count} }}") < result.stats.instructions / 4


def test_names_and_source_stay_text(show, tmp_path):
    markup = "</script><img src=x onerror=alert(1)><!--"
    kernel = tmp_path / "<i>.py"
    kernel.write_text(
        f"import asc\ndef kernel():\n    asc.wait_flag(asc.HardEvent.V_MTE2, 0)  # {markup} 核\n", "utf-8"
    )
    result = recorded({"chip": "a2", "streams": {markup: [{"kernel": f"{kernel}:kernel", "type": "vector"}]}})
    result.findings[0].message = result.findings[0].fix = result.findings[0].sites[0].label = markup
    reader = show(result.report, result.timeline)
    reader.page.mouse.move(**reader.point())
    assert reader.texts(".message") == reader.view("view.run.streams") == [markup]
    assert reader.texts(".listing .current")[0].endswith(f"# {markup} 核")
    assert "<i>.py:3" in reader.texts("#tooltip")[0]
    assert reader.page.locator("img, i").count() == 0


def test_a_report_with_no_timeline_still_shows_its_source_and_fix(show, report):
    reader = show(report, lay_out([]))
    assert reader.texts(".diff [data-mark='+'] code") == ["set()", "wait()"]
    reader.page.locator(".finding > summary").nth(1).click()
    assert reader.texts(".finding[open] .message") == ["ID 17 acts as 1"]
    assert reader.texts(".listing .current") == ["count = 256"]
