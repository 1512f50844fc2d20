// Words are users' text. They reach the page only through textContent and fillText, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const { words, counts, places, regions, neighbours, cosines } = JSON.parse(byId("data").textContent);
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
  const near = selected === null ? [] : neighbours[selected].filter(isPlaced);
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
  const spots = [[x + 7, y - size / 2]];
  if (isMarked) spots.push([x - 7 - width, y - size / 2], [x - width / 2, y - size - 6], [x - width / 2, y + 6]);
  const spot = spots.find(([left, top]) =>
    labels.every(
      (b) => left > b.right + gap || left + width < b.left - gap || top > b.bottom + gap || top + size < b.top - gap,
    ),
  );
  if (!spot) return;
  const [left, top] = spot;
  labels.push({ i, left, top, right: left + width, bottom: top + size });
  pen.textBaseline = "top";
  pen.lineJoin = "round";
  pen.lineWidth = 3;
  pen.strokeStyle = "#ffffffe0";
  pen.strokeText(text, left, top);
  pen.fillStyle = isMarked ? "#0f172a" : colour(i, 30);
  pen.fillText(text, left, top);
}

// The panel

function showPanel(heading, about, entries) {
  byId("word").textContent = heading;
  byId("about").textContent = about;
  byId("list").replaceChildren(...entries.map(([i, figure]) => listItem(i, figure)));
}

function listItem(i, figure) {
  const [item, button, word, number] = ["li", "button", "bdi", "span"].map((tag) => document.createElement(tag));
  word.textContent = visible(i);
  number.textContent = figure;
  button.append(word, number);
  button.disabled = !isPlaced(i);
  button.onclick = () => goTo(i);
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
    const grey = neighbours[i].every(isPlaced) ? "" : " Grey words are too rare for this map.";
    const entries = neighbours[i].map((other, rank) => [other, (cosines[i][rank] / 1000).toFixed(3)]);
    showPanel(visible(i), `${seen}Nearest by cosine, in the whole model.${grey}`, entries);
  }
  redraw();
}

function goTo(i) {
  [view.x, view.y] = places[i];
  view.zoom = Math.max(view.zoom, Math.sqrt(places.length) / 12);
  select(i);
}

function search(typed) {
  const wanted = fold(typed);
  const rank = (i) => (words[i] === typed ? 0 : folded[i] === wanted ? 1 : folded[i].startsWith(wanted) ? 2 : 3);
  const found = [...folded.keys()].filter((i) => folded[i].includes(wanted));
  return found.sort((a, b) => rank(a) - rank(b) || a - b).slice(0, 25);
}

byId("search").oninput = ({ target }) => {
  const typed = target.value.trim();
  if (!typed) return select(selected);
  const found = search(typed);
  showPanel("", found.length ? "" : "No such word on this map.", found.map((i) => [i, ""]));
};
byId("search").onkeydown = ({ key, target, isComposing }) => {
  if (key !== "Enter" || isComposing || !target.value.trim()) return;
  const [first] = search(target.value.trim());
  if (first !== undefined) goTo(first);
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
    view.x -= (x - lastX) / scale();
    view.y -= (y - lastY) / scale();
    redraw();
  }
};
canvas.onpointerup = ({ pointerId, offsetX, offsetY }) => {
  pointers.delete(pointerId);
  if (dragged < 5) select(wordAt(offsetX, offsetY));
};
canvas.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
canvas.onwheel = (event) => {
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
};
byId("closer").onclick = () => zoomBy(1.6);
byId("further").onclick = () => zoomBy(1 / 1.6);
byId("whole").onclick = () => {
  Object.assign(view, { x: 0, y: 0, zoom: 1 });
  redraw();
};

new ResizeObserver(() => {
  [view.width, view.height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [view.width * devicePixelRatio, view.height * devicePixelRatio];
  draw();
}).observe(canvas);
select(null);
