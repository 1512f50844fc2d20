// Words are users' text. They reach the page only through textContent and fillText, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const { words, counts, places, regions, neighbours, cosines, placed, placedCosines } =
  JSON.parse(byId("data").textContent);
const canvas = byId("map");
const pen = canvas.getContext("2d");
const fold = (word) => word.normalize("NFKC").toLowerCase().replaceAll("_", " ");
const folded = words.slice(0, places.length).map(fold);
const isPlaced = (i) => i < places.length;
const colour = (i, lightness) => `hsl(${(regions[i] * 137.5) % 360} 60% ${lightness}%)`;
const spelled = (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0");
const visible = (i) => words[i].replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, spelled);

const view = { x: 0, y: 0, zoom: 1, width: 0, height: 0 }; // x and y are the place at the centre
let selected = null;
let labels = []; // the boxes last drawn, so that a click on a label finds its word
let taken = []; // and what else a label must keep clear of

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

function draw() {
  drawPending = false;
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, view.width, view.height);
  const near = selected === null ? [] : placed[selected];
  const marked = selected === null ? [] : [selected, ...near];
  const inView = [...places.keys()].filter((i) => {
    const [x, y] = toScreen(i);
    return x > -80 && x < view.width && y > 0 && y < view.height;
  });

  const radius = Math.min(3, Math.max(1.4, 120 / Math.sqrt(inView.length + 1)));
  for (const i of inView) dot(i, radius, colour(i, 68));
  pen.strokeStyle = "#33415560";
  pen.lineWidth = 1;
  pen.beginPath();
  for (const i of near) {
    pen.moveTo(...toScreen(selected));
    pen.lineTo(...toScreen(i));
  }
  pen.stroke();
  for (const i of marked) dot(i, i === selected ? 5.5 : 3.5, "#0f172a");

  labels = [];
  const { offsetLeft: left, offsetTop: top, offsetWidth, offsetHeight } = byId("buttons");
  taken = [{ left, top, right: left + offsetWidth, bottom: top + offsetHeight }];
  for (const i of marked) {
    const [x, y] = toScreen(i);
    taken.push({ left: x - 3, top: y - 3, right: x + 3, bottom: y + 3, i });
  }
  for (const i of marked) label(i, i === selected ? 17 : 13, true);
  for (const i of inView.slice(0, 3000)) if (!marked.includes(i)) label(i, 12, false); // the commonest get the room
}

function dot(i, radius, fill) {
  pen.fillStyle = fill;
  pen.beginPath();
  pen.arc(...toScreen(i), radius, 0, 2 * Math.PI);
  pen.fill();
}

function label(i, size, isMarked) {
  const [x, y] = toScreen(i);
  const text = visible(i).replace(/^(.{39}).{2,}$/su, "$1…");
  pen.font = `${isMarked ? "bold " : ""}${size}px system-ui, sans-serif`;
  const width = pen.measureText(text).width;
  const gap = isMarked ? 1 : 6;
  const isFree = ([left, top]) => {
    const clears = (b) =>
      left > b.right + gap || left + width < b.left - gap || top > b.bottom + gap || top + size < b.top - gap;
    const fits = left >= 0 && top >= 0 && left + width <= view.width && top + size <= view.height;
    return fits && labels.every(clears) && taken.every((b) => b.i === i || clears(b));
  };
  if (x < 0 || y < 0 || x > view.width || y > view.height) return;
  const spot = (isMarked ? spotsAround(x, y, width, size) : [[x + 7, y - size / 2]]).find(isFree);
  if (!spot) return;
  const [left, top] = spot;
  labels.push({ i, left, top, right: left + width, bottom: top + size });
  const edge = [Math.min(Math.max(x, left), left + width), Math.min(Math.max(y, top), top + size)];
  if (Math.hypot(edge[0] - x, edge[1] - y) > 12) {
    Object.assign(pen, { strokeStyle: "#94a3b8", lineWidth: 1 });
    pen.stroke(new Path2D(`M${x} ${y}L${edge.join(" ")}`));
  }
  pen.textBaseline = "top";
  pen.lineJoin = "round";
  pen.lineWidth = 3;
  pen.strokeStyle = "#ffffffe0";
  pen.strokeText(text, left, top);
  pen.fillStyle = isMarked ? "#0f172a" : colour(i, 30);
  pen.fillText(text, left, top);
}

// Rings of places, the nearest first: words that share one spot must still all be named.
function spotsAround(x, y, width, height) {
  return [7, 20, 35, 50, 70, 95, 125].flatMap((reach) =>
    [0, 6, 3, 9, 1, 11, 5, 7, 2, 10, 4, 8].map((hour) => {
      const [dx, dy] = [Math.cos((hour * Math.PI) / 6), Math.sin((hour * Math.PI) / 6)];
      return [x + reach * dx + ((dx - 1) * width) / 2, y + reach * dy + ((dy - 1) * height) / 2];
    }),
  );
}

// The panel

function showPanel(heading, about, entries, rare = []) {
  byId("word").textContent = heading;
  byId("about").textContent = about;
  byId("list").replaceChildren(...entries.map(([i, figure]) => listItem(i, figure)));
  byId("rare").replaceChildren(...rare.map(([i, figure]) => listItem(i, figure)));
  byId("more").hidden = !rare.length;
  byId("panel").scrollTop = 0;
}

function listItem(i, figure) {
  const [item, button, word, number] = ["li", "button", "bdi", "span"].map((tag) => document.createElement(tag));
  word.textContent = visible(i);
  number.textContent = figure;
  button.append(word, number);
  button.disabled = !isPlaced(i);
  button.onclick = () => choose(i);
  item.append(button);
  return item;
}

function select(i) {
  selected = i;
  if (i === null) {
    const size = places.length.toLocaleString("en");
    showPanel("", `The ${size} commonest words. Drag to move, scroll to zoom, and click a word for its neighbours.`, []);
  } else {
    const seen = counts ? `Seen ${counts[i].toLocaleString("en")} times. ` : "";
    const listed = (others, figures) => others.map((other, rank) => [other, (figures[rank] / 1000).toFixed(3)]);
    const rare = listed(neighbours[i], cosines[i]).filter(([other]) => !isPlaced(other));
    showPanel(visible(i), `${seen}The nearest on this map:`, listed(placed[i], placedCosines[i]), rare);
  }
  redraw();
}

// Close enough to tell its neighbours apart, and no closer.
function goTo(i) {
  [view.x, view.y] = places[i];
  const reaches = placed[i].map((other) => Math.hypot(places[other][0] - view.x, places[other][1] - view.y));
  const usual = reaches.sort((a, b) => a - b)[reaches.length >> 1] ?? 1;
  view.zoom = Math.min(150, Math.max(Math.sqrt(places.length) / 12, 0.35 / usual));
  select(i);
}

// The address holds the word, so that it can be reloaded, shared and gone back to.
const addressOf = (i) => (i === null ? "" : `#${new URLSearchParams({ word: words[i] })}`);
function remember(i) {
  if (location.hash !== addressOf(i)) history.pushState(null, "", location.href.split("#")[0] + addressOf(i));
}

function choose(i) {
  goTo(i);
  remember(i);
  byId("search").value = "";
  canvas.focus({ focusVisible: false });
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
  const found = search(typed);
  const missing = exactly(typed) === undefined ? `“${typed.slice(0, 60)}” is not on this map.` : "";
  showPanel("", missing + (missing && found.length ? " These contain it:" : ""), found.map((i) => [i, ""]));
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
byId("search").onkeydown = ({ key, target, isComposing }) => {
  const typed = target.value.trim();
  if (key === "Escape") canvas.focus();
  if (key !== "Enter" || isComposing || !typed) return;
  const i = exactly(typed);
  return i === undefined ? suggest(typed) : choose(i);
};

// Moving about

function wordAt(x, y) {
  let [nearest, least] = [null, 10];
  for (const i of places.keys()) {
    const [dotX, dotY] = toScreen(i);
    const distance = Math.hypot(dotX - x, dotY - y);
    if (distance < least) [nearest, least] = [i, distance];
  }
  return labels.find((b) => x >= b.left && x <= b.right && y >= b.top && y <= b.bottom)?.i ?? nearest;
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
canvas.onpointerdown = ({ pointerId, offsetX, offsetY }) => {
  canvas.setPointerCapture(pointerId);
  if (pointers.size === 0) dragged = 0;
  pointers.set(pointerId, [offsetX, offsetY]);
};
canvas.onpointermove = ({ pointerId, offsetX: x, offsetY: y }) => {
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
canvas.onpointerup = ({ pointerId, offsetX, offsetY }) => {
  pointers.delete(pointerId);
  if (dragged >= 5) return;
  select(wordAt(offsetX, offsetY));
  remember(selected);
};
canvas.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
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
  0: showAll,
  "/": () => byId("search").focus(),
};
addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isTyping = target === byId("search") && (target.value || !key.startsWith("Arrow"));
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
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
