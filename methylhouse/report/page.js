"use strict";

/** Return a cell's unrounded text, which a rounded number keeps in its title. */
function getExactText(cell) {
  return cell.title || cell.textContent;
}

function compareNumbers(leftText, rightText) {
  const parseNumber = (text) => Number(text.replace("inf", "Infinity"));
  return parseNumber(leftText) - parseNumber(rightText) || 0; // Infinity - Infinity is NaN.
}

/** Sort the rows by the column of `header`, toggling the direction. Empty cells sort last in both directions. */
function sortTable(table, header) {
  const direction = header.ariaSort === "ascending" ? -1 : 1;
  for (const cell of table.tHead.rows[0].cells) cell.ariaSort = null;
  header.ariaSort = direction > 0 ? "ascending" : "descending";
  const isNumeric = header.classList.contains("n");
  const compareTexts = isNumeric ? compareNumbers : new Intl.Collator("en", { numeric: true }).compare;
  const sortedRows = [...table.tBodies[0].rows].sort((leftRow, rightRow) => {
    const [left, right] = [leftRow, rightRow].map((row) => getExactText(row.cells[header.cellIndex]));
    if (left === "" || right === "") return Number(left === "") - Number(right === "");
    return direction * compareTexts(left, right);
  });
  table.tBodies[0].append(...sortedRows);
}

/** Hide the rows that do not contain every word of `query`, ignoring case. */
function filterRows(table, query) {
  const words = query.toLowerCase().split(/\s+/);
  for (const row of table.tBodies[0].rows) {
    const rowText = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
    row.hidden = !words.every((word) => rowText.includes(word));
  }
}

/** Quote a cell for TSV, and prefix an apostrophe to text that a spreadsheet would evaluate as a formula. */
function formatTsvField(cell, formulaPattern) {
  const isNumber = cell.tagName === "TD" && cell.classList.contains("n");
  let text = getExactText(cell);
  if (!isNumber && formulaPattern.test(text)) text = `'${text}`;
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Return the header and the visible rows as TSV, in their current order. */
function serializeTable(table) {
  const formulaPattern = new RegExp(document.body.dataset.formulaPattern);
  const formatLine = (row) => [...row.cells].map((cell) => formatTsvField(cell, formulaPattern)).join("\t") + "\n";
  return [...table.rows].filter((row) => !row.hidden).map(formatLine).join("");
}

function initializeTable(container) {
  const table = container.querySelector("table");
  for (const header of table.tHead.rows[0].cells) header.addEventListener("click", () => sortTable(table, header));
  container.querySelector("input")?.addEventListener("input", ({ target }) => filterRows(table, target.value));
  container.querySelector(".tsv")?.addEventListener("click", ({ target }) => {
    target.href = "data:text/tab-separated-values;charset=utf-8," + encodeURIComponent(serializeTable(table));
  });
}

/** Evaluate a Cox model on one form field per factor, and return the survival probability at each horizon as text. */
function formatPrediction(model, fields) {
  let linearPredictor = -model.center;
  const outOfRangeLabels = [];
  for (const [index, factor] of model.factors.entries()) {
    const value = parseFloat(fields[index].value);
    if (fields[index].tagName === "SELECT") {
      linearPredictor += value; // An option's value is the coefficient of its level.
    } else {
      linearPredictor += factor.coefficient * value;
      if (value < factor.low || value > factor.high) outOfRangeLabels.push(factor.label);
    }
  }
  if (Number.isNaN(linearPredictor)) return "Fill in every field.";
  const lines = Object.entries(model.baseline).map(
    ([horizon, survival]) => `${horizon}: ${(100 * survival ** Math.exp(linearPredictor)).toFixed(1)}%`,
  );
  if (outOfRangeLabels.length) lines.push(`Outside the training range: ${outOfRangeLabels.join(", ")}.`);
  return lines.join("\n");
}

function initializeCalculator(form) {
  const model = JSON.parse(form.dataset.model);
  const fields = [...form.querySelectorAll("input, select")];
  const updateOutput = () => {
    form.querySelector("output").textContent = formatPrediction(model, fields);
  };
  form.addEventListener("input", updateOutput);
  form.addEventListener("submit", (event) => event.preventDefault());
  updateOutput();
}

document.querySelectorAll(".data-table").forEach(initializeTable);
document.querySelectorAll(".calculator").forEach(initializeCalculator);

// Each SVG is embedded once, and its download link reuses the image's data URL.
for (const link of document.querySelectorAll("a.svg")) link.href = link.closest("figure").querySelector("img").src;
