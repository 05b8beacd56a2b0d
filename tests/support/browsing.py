"""What a reader does in a browser, and what every page owes them."""

PHONE, DESK = {"width": 360, "height": 800}, {"width": 1280, "height": 800}

_FLAWS = """() => {
  const shown = (selector) =>
    [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((part) => part / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (one) => {
    const colour = getComputedStyle(one).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(one.parentElement) : colour;
  };
  const isFaint = (one) => {
    const ratio = light(getComputedStyle(one).color) / light(behind(one));
    return Math.max(ratio, 1 / ratio) < 4.5;
  };
  const hasText = (one) => [...one.childNodes].some((node) => node.nodeValue?.trim());
  const overflows = (text) => text.getBBox().width + 10 > text.parentNode.getBBox().width;
  const isNameless = (one) => !(one.ariaLabel ?? one.textContent).trim();
  const root = document.documentElement;
  const say = (flaw, elements) => elements.map((one) => `${flaw}: ${one.outerHTML.slice(0, 120)}`);
  return [
    ...say("scrolls sideways", root.scrollWidth > root.clientWidth ? [root] : []),
    ...say("faint", shown("body :not(svg *)").filter(hasText).filter(isFaint)),
    ...say("no label", shown("input, select").filter((one) => !one.labels.length)),
    ...say("no name", shown("a, button").filter(isNameless)),
    ...say("wider than its box", shown(".map .name, .map .note").filter(overflows)),
    ...say("planted", [...document.querySelectorAll("planted")]),
  ];
}"""


def check_at_both_widths_in_both_themes(page):
    for size in PHONE, DESK:
        page.set_viewport_size(size)
        for theme in "dark", "light":
            page.emulate_media(color_scheme=theme)
            flaws = page.evaluate(_FLAWS)
            assert not flaws, (flaws, page.url, size, theme)


def tab_to(page, target):
    """By the keyboard alone. The focus must show when it gets there."""
    target.wait_for()
    for _ in range(80):
        page.keyboard.press("Tab")
        if target.evaluate("one => one === document.activeElement"):
            assert target.evaluate("one => getComputedStyle(one).outlineStyle") != "none"
            return
    raise AssertionError(f"the Tab key does not reach {target}")
