import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useSize, useWindowEvent } from "../hooks";
import type { Table } from "../sql/result";
import { isDark } from "../theme";
import { compact } from "../units";
import { guess, measuresOf, mostSeries, plot, type Plot } from "./series";

export const canChart = (table: Table): boolean => table.rows.length > 0 && measuresOf(table, 0).length > 0;

const exact = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 15 });
const colourOf = (series: number): string => `var(--series-${series + 1})`;

/** Short where that still tells the ticks apart. */
function ticks(_: uPlot, values: number[]): string[] {
  const short = values.map(compact);
  return new Set(short).size === values.length && Math.abs(values[1]! - values[0]!) >= 1
    ? short
    : values.map((value) => exact.format(value));
}

function Lines({ data, onPoint }: { data: Plot; onPoint: (index: number | null) => void }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const [dark, setDark] = useState(isDark);
  useWindowEvent("theme", () => setDark(isDark()));
  useLayoutEffect(() => {
    if (width === 0) return;
    const style = getComputedStyle(frame.current!);
    const colour = (name: string): string => style.getPropertyValue(`--${name}`);
    const axis = { stroke: colour("muted"), font: `11px ${style.fontFamily}`, ticks: { show: false } };
    const line = (i: number): uPlot.Series => {
      const stroke = colour(`series-${i + 1}`);
      return {
        stroke,
        width: 2,
        spanGaps: true,
        fill: data.series.length === 1 ? `${stroke}1c` : undefined,
        points: { size: 5, fill: stroke, space: 24 },
      };
    };
    const options: uPlot.Options = {
      width,
      height,
      legend: { show: false },
      cursor: { y: false, points: { size: 8 } },
      padding: [12, 24, 0, 4],
      tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
      fmtDate: (template) => uPlot.fmtDate(template.replace("{M}/{D}/{YY}", "{MMM} {D}, {YYYY}").replace("{M}/{D}", "{MMM} {D}")),
      scales: { x: { time: data.axis === "time" } },
      axes: [
        { ...axis, space: 80, grid: { show: false } },
        { ...axis, size: 60, values: ticks, grid: { stroke: colour("line"), width: 1 } },
      ],
      series: [{}, ...data.series.map((_, i) => line(i))],
      hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
    };
    const drawn = new uPlot(options, [data.xs, ...data.series.map(({ values }) => values)], frame.current!);
    return () => drawn.destroy();
  }, [data, width, height, dark]);
  return <div class="lines" ref={frame} role="img" aria-label={`A line chart of ${data.series.map(({ name }) => name).join(", ")}`} />;
}

function Bars({ data: { labels, series } }: { data: Plot }): JSX.Element {
  const mostBars = 200;
  const all = series.flatMap(({ values }) => values.slice(0, mostBars).map((value) => value ?? 0));
  const [low, high] = [Math.min(0, ...all), Math.max(0, ...all)];
  const share = (length: number): string => `${(85 * length) / (high - low || 1)}%`;
  return (
    <dl class="bars" tabIndex={0} aria-label="A bar chart">
      {labels.slice(0, mostBars).map((label, at) => (
        <div>
          <dt title={label}>{label}</dt>
          <dd>
            {series.map(({ name, values: { [at]: value = null } }, i) =>
              value === null ? null : (
                <div title={name}>
                  <i style={{ marginLeft: share(Math.min(value, 0) - low), width: share(Math.abs(value)), background: colourOf(i) }} />
                  {exact.format(value)}
                </div>
              ),
            )}
          </dd>
        </div>
      ))}
      {labels.length > mostBars && <p class="empty">Only the first {mostBars} are drawn.</p>}
    </dl>
  );
}

interface PickerProps {
  label: string;
  value: number;
  options: [value: number, name: string][];
  onPick: (value: number) => void;
}

function Picker({ label, value, options, onPick }: PickerProps): JSX.Element {
  return (
    <label class="inline">
      {label}
      <select value={value} onChange={(event) => onPick(Number(event.currentTarget.value))}>
        {options.map(([option, name]) => (
          <option value={option}>{name}</option>
        ))}
      </select>
    </label>
  );
}

export function Chart({ table }: { table: Table }): JSX.Element {
  const [choice, setChoice] = useState(() => guess(table));
  const [point, setPoint] = useState<number | null>(null);
  const data = useMemo(() => plot(table, choice), [table, choice]);
  const [every, none] = [-1, -1];
  const [positions, numbers] = [[...table.columns.keys()], measuresOf(table, choice.x)];
  const named = (list: number[]): PickerProps["options"] => list.map((i) => [i, table.columns[i]!.name]);
  const isBars = data.axis === "category";
  return (
    <div class="chart">
      <div class="controls">
        <p class="note">{data.notes.join(" ")}</p>
        <Picker
          label="Along"
          value={choice.x}
          options={named(positions.filter((i) => measuresOf(table, i).length > 0))}
          onPick={(x) => setChoice(guess(table, x))}
        />
        <Picker
          label="Value"
          value={choice.measures.length > 1 ? every : choice.measures[0]!}
          options={numbers.length > 1 ? [[every, "every number"], ...named(numbers)] : named(numbers)}
          onPick={(i) => setChoice(i === every ? { x: choice.x, measures: numbers.slice(0, mostSeries) } : { ...choice, measures: [i] })}
        />
        <Picker
          label="Split by"
          value={choice.split ?? none}
          options={[[none, "nothing"], ...named(positions.filter((i) => i !== choice.x && i !== choice.measures[0]))]}
          onPick={(i) => setChoice({ x: choice.x, measures: choice.measures.slice(0, 1), split: i === none ? undefined : i })}
        />
      </div>
      {isBars ? <Bars data={data} /> : <Lines data={data} onPoint={setPoint} />}
      <ul class="legend">
        {data.series.map(({ name, values }, i) => (
          <li>
            <i style={{ background: colourOf(i) }} />
            {name}
            {!isBars && point !== null && <strong>{values[point] == null ? "–" : exact.format(values[point])}</strong>}
          </li>
        ))}
        {!isBars && point !== null && <li class="note">{data.labels[point]}</li>}
      </ul>
    </div>
  );
}
