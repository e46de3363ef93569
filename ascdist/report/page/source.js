// The source panes. Users' text enters the page only as `textContent`.

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** One pane for a call stack, innermost frame first, with a button for each caller. */
function sourcePane(run, { frames, number }) {
  const pane = element("div", "source"), trail = element("nav"), listing = element("div", "listing");
  const show = (rank) => {
    const [file, line] = frames[rank], { lines, path } = run.files[file];
    buttons.forEach((button, other) => (button.ariaCurrent = other === rank ? "true" : null));
    listing.replaceChildren();
    for (const text of lines) listing.append(element("code", "", text));
    const current = listing.children[line - 1];
    if (!current) return listing.replaceChildren(element("p", "", `Line ${line} of ${path} could not be read.`));
    current.className = "current";
    listing.scrollTop = current.offsetTop - (listing.clientHeight - current.offsetHeight) / 2;
  };
  const buttons = frames.map((frame, rank) =>
    Object.assign(element("button", "", run.place(frame)), { title: run.files[frame[0]].path, onclick: () => show(rank) }),
  );
  if (number) trail.append(element("span", "badge", number));
  trail.append(...buttons.flatMap((button, rank) => (rank ? [element("span", "", "called from"), button] : [button])));
  pane.append(trail, listing);
  return { pane, show };
}

function showSources(run, stacks) {
  const panes = stacks.filter(({ frames }) => frames.length).map((stack) => sourcePane(run, stack));
  document.getElementById("sources").replaceChildren(...panes.map(({ pane }) => pane));
  for (const { show } of panes) show(0);
}
