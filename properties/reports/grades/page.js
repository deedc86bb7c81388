"use strict";
const [controls, find, failing, byScore, shown] = ["controls", "find", "failing", "by-score", "shown"]
  .map((id) => document.getElementById(id));
const tables = [...document.querySelectorAll(".results tbody")]
  .map((body) => ({ body, rows: [...body.rows] }));

function filter() {
  const wanted = find.value.trim().normalize("NFC").toLowerCase();
  const rows = tables.flatMap((table) => table.rows);
  for (const row of rows) {
    const matches = row.cells[0].textContent.toLowerCase().includes(wanted);
    row.hidden = !matches || (failing.checked && row.dataset.passed === "1");
  }
  shown.textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length} shown`;
}

function sort() {
  const score = (row) => Number(row.dataset.score || -1);
  for (const { body, rows } of tables) {
    body.replaceChildren(...(byScore.checked ? [...rows].sort((a, b) => score(a) - score(b)) : rows));
  }
}

// The arrow keys go to the nearest cell that opens, in the same row or column.
function move(event) {
  const cell = event.target.closest("td");
  const direction = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!cell || !direction || event.altKey || event.metaKey) return;
  const cells = ["ArrowLeft", "ArrowRight"].includes(event.key)
    ? [...cell.parentElement.cells]
    : [...event.currentTarget.rows].filter((row) => !row.hidden).map((row) => row.cells[cell.cellIndex]);
  const open = cells.filter((other) => other.querySelector("button"));
  open[open.indexOf(cell) + direction]?.querySelector("button").focus();
  event.preventDefault();
}

find.addEventListener("input", filter);
failing.addEventListener("change", filter);
byScore.addEventListener("change", sort);
for (const { body } of tables) body.addEventListener("keydown", move);
controls.hidden = false;
