// Draws each <canvas data-chart>. A series is {label, values}, with `low` and `high` if it has an interval.
const COLOURS = ['#1f5fa8', '#c46a00', '#6a43b8', '#1b7f4b'];

function buildDatasets(series, index, type) {
  const colour = COLOURS[index % COLOURS.length];
  const line = { label: series.label, data: series.values, borderColor: colour, backgroundColor: colour, spanGaps: true };
  if (type !== 'line' || !series.low) return [line];
  const bound = { borderWidth: 0, pointRadius: 0, backgroundColor: `${colour}22`, spanGaps: true, band: true };
  return [
    line,
    { ...bound, label: `${series.label}, from`, data: series.low },
    { ...bound, label: `${series.label}, to`, data: series.high, fill: '-1' },
  ];
}

// Around a flat line, Chart.js pads the axis on both sides, even beyond the range of a score.
function clampToUnitRange(scale) {
  const values = scale.chart.data.datasets.flatMap((dataset) => dataset.data);
  if (values.every((value) => value <= 1)) scale.max = Math.min(scale.max, 1);
  if (values.every((value) => value >= 0)) scale.min = Math.max(scale.min, 0);
}

for (const canvas of document.querySelectorAll('canvas[data-chart]')) {
  const { type, labels, series, x, y, fromZero } = JSON.parse(canvas.dataset.chart);
  new Chart(canvas, {
    type,
    data: { labels, datasets: series.flatMap((entry, index) => buildDatasets(entry, index, type)) },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: 'index', intersect: false },
      plugins: {
        legend: {
          display: series.length > 1,
          labels: { boxWidth: 12, filter: (item, data) => !data.datasets[item.datasetIndex].band },
        },
      },
      scales: {
        x: { title: { display: Boolean(x), text: x }, grid: { display: false }, ticks: { maxTicksLimit: 10, maxRotation: 0 } },
        y: {
          title: { display: true, text: y },
          beginAtZero: fromZero,
          afterDataLimits: clampToUnitRange,
          ticks: { maxTicksLimit: 6, precision: fromZero ? 0 : undefined },
        },
      },
    },
  });
}
