import type { JSX } from "preact";

const paths = {
  query: "M3 4.5 6.5 8 3 11.5M8.5 12H13",
  table: "M3.5 3h9a1 1 0 0 1 1 1v8a1 1 0 0 1-1 1h-9a1 1 0 0 1-1-1V4a1 1 0 0 1 1-1ZM2.5 6.5h11M6.5 6.5V13",
  pipe: "M8 2.5v7M5 6.5l3 3 3-3M2.5 10v2.5a1 1 0 0 0 1 1h9a1 1 0 0 0 1-1V10",
  view: "M2 6.5h3.5v3H2ZM10.5 2.5H14v3h-3.5ZM10.5 10.5H14v3h-3.5ZM5.5 8H8M10.5 4H8v8h2.5",
  cluster: "M2.5 3h11v4h-11ZM2.5 9h11v4h-11ZM5 5h.01M5 11h.01",
  history: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11ZM8 5v3l2 1.5",
  database: "M3 4.5c0-2.7 10-2.7 10 0v7c0 2.7-10 2.7-10 0ZM3 4.5c0 2.7 10 2.7 10 0M3 8c0 2.7 10 2.7 10 0",
  chart: "M2.5 2.5v11h11M5 10l2.5-3 2 1.5L13 4",
  play: "M5 3.5v9L12.5 8Z",
  stop: "M4.5 4.5h7v7h-7Z",
  download: "M8 2.5v8M5 7.5l3 3 3-3M3 13.5h10",
  chevron: "m6.5 4.5 3.5 3.5-3.5 3.5",
  close: "m4 4 8 8M12 4l-8 8",
  check: "m3 8.5 3.5 3.5L13 4.5",
  key: "M5 6a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5ZM7.5 8.5H14v2.5M11.5 8.5v2",
  braces: "M6 3C3 3 5.5 8 2.5 8c3 0 .5 5 3.5 5M10 3c3 0 .5 5 3.5 5-3 0-.5 5-3.5 5",
  sun: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5ZM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  moon: "M13.5 9.5a5.7 5.7 0 1 1-7-7 4.6 4.6 0 0 0 7 7Z",
  keyboard: "M2 4h12v8H2ZM4.5 6.7h.01M7 6.7h.01M9.3 6.7h.01M11.5 6.7h.01M5.5 9.5h5",
  user: "M8 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5ZM3 13.5c.5-4.7 9.5-4.7 10 0",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon ${name}-icon`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
