// Words are users' text. They reach the page only through textContent and fillText, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const { words, counts, places, regions, neighbours, cosines, placed, placedCosines, rarer } =
  JSON.parse(byId("data").textContent);
const canvas = byId("map");
const pen = canvas.getContext("2d");
const fold = (word) => word.normalize("NFKC").toLowerCase().replaceAll("_", " ");
const folded = words.slice(0, places.length).map(fold);
const pageTitle = document.title;
const number = (n) => n.toLocaleString("en");
const isPlaced = (i) => i < places.length;
const colour = (i, lightness) => `hsl(${(regions[i] * 137.5) % 360} 60% ${lightness}%)`;
const spelled = (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0");
const visible = (i) => words[i].replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, spelled);

const view = { x: 0, y: 0, zoom: 1, width: 0, height: 0 }; // x and y are the place at the centre
let selected = null;
let labels = []; // as last drawn: each has its word i, its dot at x and y, and its box
let dots = []; // and those of the words that have no label, each as a box of no size
let buttons; // their box, which labels keep clear of
let suggested = []; // the words that the search box offers
let active = -1; // and which of them Enter would open

// Drawing

const scale = () => 0.46 * Math.min(view.width, view.height) * view.zoom;
const toScreen = (i) => [
  view.width / 2 + (places[i][0] - view.x) * scale(),
  view.height / 2 + (places[i][1] - view.y) * scale(),
];

let drawPending = false;
function redraw() {
  if (!drawPending) requestAnimationFrame(draw);
  drawPending = true;
}

const GAP = 6; // from the middle of a dot to its label. No other dot is drawn as near as that
const isInView = ([x, y]) => x >= 0 && y >= 0 && x <= view.width && y <= view.height;
const distance = (b, x, y) => Math.hypot(Math.max(b.left - x, 0, x - b.right), Math.max(b.top - y, 0, y - b.bottom));

function draw() {
  drawPending = false;
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, view.width, view.height);
  const inView = [...places.keys()].filter((i) => isInView(toScreen(i)));
  const marked = selected === null ? [] : [selected, ...placed[selected]];
  const { offsetLeft: left, offsetTop: top, offsetWidth, offsetHeight } = byId("buttons");
  buttons = { left, top, right: left + offsetWidth, bottom: top + offsetHeight };
  labels = [];
  for (const i of marked) layOutMarked(i);
  const markedLabels = [...labels];
  for (const i of inView.slice(0, 3000)) if (!marked.includes(i)) layOut(i, 12, [toScreen(i)]); // commonest first

  const radius = Math.min(2.2, Math.max(1.3, 100 / Math.sqrt(inView.length + 1)));
  dots = [];
  for (const i of inView) {
    const [x, y] = toScreen(i);
    if (marked.includes(i) || labels.some((b) => distance(b, x, y) <= GAP)) continue;
    dot(x, y, radius, colour(i, 72));
    dots.push({ i, x, y, left: x, right: x, top: y, bottom: y });
  }
  const from = markedLabels.find((b) => b.i === selected);
  Object.assign(pen, { strokeStyle: "#33415550", lineWidth: 1 });
  for (const { x, y } of from ? markedLabels : []) pen.stroke(new Path2D(`M${from.x} ${from.y}L${x} ${y}`));
  for (const label of labels) drawLabel(label, markedLabels.includes(label));
}

// The chosen word and its neighbours are always named. Those that share a spot, as the months do, are moved apart.
// One that is out of view is named where its line leaves the view.
function layOutMarked(i) {
  const [from, to] = [toScreen(selected), toScreen(i)];
  if (!isInView(from) && !isInView(to)) return;
  const room = (axis, size) => ((to[axis] > from[axis] ? size - 10 : 10) - from[axis]) / (to[axis] - from[axis] || 1e-9);
  const share = isInView(to) ? 1 : Math.min(Math.abs(room(0, view.width)), Math.abs(room(1, view.height)));
  const [x, y] = [0, 1].map((axis) => from[axis] + share * (to[axis] - from[axis]));
  const spots = [0, 10, 20, 32, 46, 62, 80, 100, 130].flatMap((reach) =>
    [3, 9, 2, 4, 8, 10, 1, 5, 7, 11, 0, 6]
      .map((hour) => [x + reach * Math.cos((hour * Math.PI) / 6), y + reach * Math.sin((hour * Math.PI) / 6)])
      .slice(0, reach ? 12 : 1),
  );
  layOut(i, i === selected ? 17 : 13, spots.filter(isInView), true);
}

// At the first of the spots where the dot and its label keep clear of all the others.
function layOut(i, size, spots, isMarked = false) {
  if (!isMarked && labels.some((b) => distance(b, ...spots[0]) <= 2 * GAP)) return; // as most are: this is quick
  const text = visible(i).replace(/^(.{39}).{2,}$/su, "$1…");
  const font = (pen.font = `${isMarked ? "bold " : ""}${size}px system-ui, sans-serif`);
  const width = pen.measureText(text).width;
  const gap = i === selected ? GAP + 2 : GAP;
  for (const [x, y] of spots) {
    for (const left of isMarked ? [x + gap, x - gap - width] : [x + gap]) {
      const box = { i, x, y, text, font, left, top: y - size / 2, right: left + width, bottom: y + size / 2 };
      const clears = (b) =>
        distance(b, x, y) > 2 * GAP &&
        (box.left > b.right + GAP || box.right < b.left - GAP || box.top > b.bottom + 2 || box.bottom < b.top - 2);
      const fits = isInView([box.left, box.top]) && isInView([box.right, box.bottom]) && clears(buttons);
      if (fits && labels.every((b) => clears(b) && distance(box, b.x, b.y) > 2 * GAP)) return labels.push(box);
    }
  }
}

function dot(x, y, radius, fill) {
  pen.fillStyle = fill;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function drawLabel({ i, x, y, text, font, left, top }, isMarked) {
  Object.assign(pen, { font, textBaseline: "top", lineJoin: "round", lineWidth: 3, strokeStyle: "#ffffffe0" });
  pen.strokeText(text, left, top);
  pen.fillStyle = isMarked ? "#0f172a" : colour(i, 30);
  pen.fillText(text, left, top);
  const [farX, farY] = toScreen(i);
  if (isInView([farX, farY])) return dot(x, y, i === selected ? 5.5 : isMarked ? 3.5 : 2.6, pen.fillStyle);
  const way = Math.atan2(farY - y, farX - x); // an arrow points to where the word is
  const corners = [0, 2.5, -2.5].map((turn) => [x + 6 * Math.cos(way + turn), y + 6 * Math.sin(way + turn)].join(" "));
  pen.fill(new Path2D(`M${corners.join("L")}Z`));
}

// The panel

function showPanel(heading, about, entries, rare = []) {
  byId("word").textContent = heading;
  byId("about").textContent = about;
  byId("list").replaceChildren(...entries.map(([i, figure]) => listItem(i, figure)));
  byId("rare").replaceChildren(...rare.map(([i, figure]) => listItem(i, figure)));
  byId("more").hidden = !rare.length;
  byId("panel").scrollTop = 0;
  suggested = [];
  highlight(-1);
}

function highlight(at) {
  active = at;
  [...byId("list").children].forEach((item, place) => item.classList.toggle("active", place === at));
  byId("list").children[at]?.scrollIntoView({ block: "nearest" });
}

function listItem(i, figure) {
  const [item, button, word, cosine] = ["li", "button", "bdi", "span"].map((tag) => document.createElement(tag));
  word.textContent = visible(i);
  cosine.textContent = figure;
  button.append(word, cosine);
  button.disabled = !isPlaced(i);
  button.onclick = ({ detail }) => detail > 1 || choose(i); // a second click would land on the new list
  item.append(button);
  return item;
}

function select(i) {
  selected = i;
  document.title = i === null ? pageTitle : `${visible(i)} – ${pageTitle}`;
  if (i === null) {
    const size = number(places.length);
    showPanel("", `The ${size} commonest words. Drag to move, scroll to zoom, and click a word for its neighbours.`, []);
  } else {
    const seen = counts ? `Seen ${number(counts[i])} times. ` : "";
    const listed = (others, figures) => others.map((other, rank) => [other, (figures[rank] / 1000).toFixed(3)]);
    const rare = listed(neighbours[i], cosines[i]).filter(([other]) => !isPlaced(other));
    showPanel(visible(i), `${seen}The nearest on this map:`, listed(placed[i], placedCosines[i]), rare);
  }
  redraw();
}

// As close as keeps its neighbours in view, but for those that lie far beyond the rest.
function goTo(i) {
  [view.x, view.y] = places[i];
  const reaches = placed[i].map((other) => Math.hypot(places[other][0] - view.x, places[other][1] - view.y));
  const usual = reaches.sort((a, b) => a - b)[reaches.length >> 1] ?? 1;
  const furthest = reaches.findLast((reach) => reach <= 3 * usual) ?? 1;
  view.zoom = Math.min(150, Math.max(1, 0.85 / furthest));
  select(i);
}

// The address holds the word, so that it can be reloaded, shared and gone back to.
const addressOf = (i) => (i === null ? "" : `#${new URLSearchParams({ word: words[i] })}`);
function remember(trail) {
  if (location.hash === addressOf(selected)) return;
  history.pushState(trail.slice(-100), "", location.href.split("#")[0] + addressOf(selected));
}

// Each entry of the browser's history holds the trail that led to it: the words, each with the view as it was left.
// Escape follows that, and not the history itself, which leads out of the page.
const trailSoFar = () => [...(history.state ?? [])];

function choose(i, show = goTo) {
  clearTimeout(dropping);
  const { x, y, zoom } = view;
  const step = { word: selected === null ? null : words[selected], from: { x, y, zoom } };
  show(i);
  remember([...trailSoFar(), step]);
  settle();
}

// From the heading, one Tab leads to the first neighbour, and the keys still move the map.
function settle() {
  byId("search").value = "";
  byId("word").focus({ preventScroll: true });
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1)).get("word");
  const i = wanted === null ? undefined : exactly(wanted);
  if (i !== undefined) return goTo(i);
  showAll();
  select(null);
  if (wanted !== null) suggest(wanted);
}
addEventListener("popstate", followAddress);

function exactly(typed) {
  return [words.indexOf(typed), folded.indexOf(fold(typed))].find((i) => i >= 0 && isPlaced(i));
}

function suggest(typed) {
  let [found, about] = [search(typed), ""];
  if (exactly(typed) === undefined) {
    const contain = found.length > 0;
    const reason = whyMissing(typed);
    found = contain || reason.isKnown ? found : nearSpellings(typed);
    about = reason.text + (contain ? " These contain it:" : found.length ? " Did you mean:" : "");
  }
  showPanel("", about, found.map((i) => [i, ""]));
  suggested = found;
}

let foldedRarer;
function whyMissing(typed) {
  // The map may have been made from a model's first words alone, so it never says that the model lacks one.
  foldedRarer ??= rarer.map(fold);
  const [word, at] = [`“${typed.slice(0, 60)}”`, foldedRarer.indexOf(fold(typed))];
  const shown = `the ${number(places.length)} commonest words`;
  if (at >= 0) {
    const text = `${word} is too rare for this map, which has ${shown}. It is number ${number(places.length + at + 1)}.`;
    return { isKnown: true, text };
  }
  const beyond = rarer.length ? ` Nor is it among the next ${number(rarer.length)}.` : "";
  return { isKnown: false, text: `${word} is not on this map, which has ${shown}.${beyond}` };
}

function nearSpellings(typed) {
  const wanted = [...fold(typed)];
  const most = wanted.length < 3 || wanted.length > 40 ? 0 : wanted.length < 6 ? 1 : 2;
  const near = [...folded.keys()].filter((i) => Math.abs([...folded[i]].length - wanted.length) <= most);
  const scored = near.map((i) => [edits(wanted, [...folded[i]]), i]).filter(([count]) => count <= most);
  return scored.sort((a, b) => a[0] - b[0] || a[1] - b[1]).slice(0, 6).map(([, i]) => i);
}

// How many letters must be added, dropped, changed or swapped with the next.
function edits(a, b) {
  let [before, above] = [[], [...Array(b.length + 1).keys()]];
  a.forEach((letter, m) => {
    const row = [m + 1];
    b.forEach((other, n) => {
      const swap = letter === b[n - 1] && other === a[m - 1] ? before[n - 1] + 1 : Infinity;
      row.push(Math.min(row[n] + 1, above[n + 1] + 1, above[n] + (letter !== other), swap));
    });
    [before, above] = [above, row];
  });
  return above[b.length];
}

function search(typed) {
  const wanted = fold(typed);
  const rank = (i) => (words[i] === typed ? 0 : folded[i] === wanted ? 1 : folded[i].startsWith(wanted) ? 2 : 3);
  const found = [...folded.keys()].filter((i) => folded[i].includes(wanted));
  return found.sort((a, b) => rank(a) - rank(b) || a - b).slice(0, 25);
}

byId("search").oninput = ({ target }) => {
  const typed = target.value.trim();
  return typed ? suggest(typed) : select(selected);
};
byId("search").onkeydown = (event) => {
  const typed = event.target.value.trim();
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || !typed) return;
  if (step) {
    event.preventDefault();
    highlight(Math.min(Math.max(active + step, -1), suggested.length - 1));
  } else if (event.key === "Enter") {
    const i = suggested[active] ?? exactly(typed);
    return i === undefined ? suggest(typed) : choose(i);
  }
};

// It ends a search or, where there is none, returns to the word before. From the first word, that is to none.
function goBack() {
  if (document.activeElement === byId("search") || byId("search").value) {
    select(selected);
  } else {
    const trail = trailSoFar();
    const { word = null, from } = trail.pop() ?? {};
    Object.assign(view, from);
    select(word === null ? null : (exactly(word) ?? null));
    remember(trail);
  }
  settle();
}

// Moving about

const FINGER = 22; // how far a tap may land from its aim: half of the 44 pixels that a button has on a phone
let isFinger = false; // whether the pointer last seen was one

// A label near the pointer comes before a dot, since the user cannot tell which word a dot is.
function wordAt(x, y) {
  const nearest = (boxes, least) => {
    let found = null;
    for (const b of boxes) {
      const reach = Math.min(distance(b, x, y), Math.hypot(b.x - x, b.y - y));
      if (reach < least) [found, least] = [b.i, reach];
    }
    return found;
  };
  return nearest(labels, isFinger ? FINGER : GAP) ?? nearest([...labels, ...dots], isFinger ? FINGER : 2 * GAP);
}

function zoomBy(factor, x = view.width / 2, y = view.height / 2) {
  const before = scale();
  view.zoom = Math.min(2000, Math.max(0.5, view.zoom * factor));
  view.x += (x - view.width / 2) * (1 / before - 1 / scale()); // the place under the pointer stays there
  view.y += (y - view.height / 2) * (1 / before - 1 / scale());
  redraw();
}

const pointers = new Map(); // where each finger, or the pressed mouse, was last
let dragged = 0;
let dropping; // a click on nothing lets go of the word, unless it turns out to begin a double-click
canvas.onpointerdown = ({ pointerId, offsetX, offsetY, button, pointerType }) => {
  clearTimeout(dropping);
  isFinger = pointerType === "touch";
  if (button !== 0) return;
  canvas.setPointerCapture(pointerId);
  if (pointers.size === 0) dragged = 0;
  pointers.set(pointerId, [offsetX, offsetY]);
};
canvas.onpointermove = ({ pointerId, offsetX: x, offsetY: y, pointerType }) => {
  isFinger = pointerType === "touch";
  if (!pointers.has(pointerId)) {
    const i = wordAt(x, y);
    canvas.style.cursor = i === null ? "grab" : "pointer";
    canvas.title = i === null ? "" : visible(i);
    return;
  }
  const [lastX, lastY] = pointers.get(pointerId);
  const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
  pointers.set(pointerId, [x, y]);
  dragged += Math.hypot(x - lastX, y - lastY);
  if (other) {
    const reach = (fromX, fromY) => Math.hypot(fromX - other[0], fromY - other[1]) || 1;
    zoomBy(reach(x, y) / reach(lastX, lastY), ...other);
  } else {
    panBy(lastX - x, lastY - y);
  }
};
canvas.onpointerup = canvas.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
canvas.onclick = ({ offsetX, offsetY, detail }) => {
  if (dragged >= (isFinger ? 12 : 5) || detail > 1) return;
  const i = wordAt(offsetX, offsetY);
  if (i === null) dropping = setTimeout(() => choose(null, select), 500);
  else choose(i, isInView(toScreen(i)) ? select : goTo); // an arrow stands for a word that is out of view
};
canvas.ondblclick = ({ offsetX, offsetY }) => zoomBy(1.6, offsetX, offsetY);
canvas.onwheel = (event) => {
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
};
byId("closer").onclick = () => zoomBy(1.6);
byId("further").onclick = () => zoomBy(1 / 1.6);
byId("whole").onclick = showAll;
function showAll() {
  Object.assign(view, { x: 0, y: 0, zoom: 1 });
  redraw();
}

function panBy(dx, dy) {
  view.x += dx / scale();
  view.y += dy / scale();
  redraw();
}

const KEYS = {
  ArrowLeft: () => panBy(-60, 0),
  ArrowRight: () => panBy(60, 0),
  ArrowUp: () => panBy(0, -60),
  ArrowDown: () => panBy(0, 60),
  "+": () => zoomBy(1.6),
  "=": () => zoomBy(1.6),
  "-": () => zoomBy(1 / 1.6),
  "−": () => zoomBy(1 / 1.6),
  0: showAll,
  Escape: goBack,
  "/": () => byId("search").focus(),
};
addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isTyping = target === byId("search") && key !== "Escape" && (target.value || !key.startsWith("Arrow"));
  clearTimeout(dropping);
  if (isTyping || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (Object.hasOwn(KEYS, key)) {
    event.preventDefault();
    KEYS[key]();
  } else if (/^[\p{L}\p{N}]$/u.test(key)) byId("search").focus();
});

new ResizeObserver(() => {
  [view.width, view.height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [view.width * devicePixelRatio, view.height * devicePixelRatio];
  draw();
}).observe(canvas);
followAddress();
