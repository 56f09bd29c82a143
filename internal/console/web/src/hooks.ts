import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { messageOf, select } from "./client";
import type { Stored } from "./storage";

export interface Live<Row> {
  /** Missing until the first answer. After a failure they are the last good ones. */
  rows?: Row[];
  error?: string;
}

/** Makes every live query on the page ask again now. */
export const refresh = (): void => void dispatchEvent(new Event("refresh"));

/** Runs a query now, and again every few seconds while the page can be seen. */
export function useLive<Row>(sql: string, seconds = 3): Live<Row> {
  const [live, setLive] = useState<Live<Row> & { sql: string }>({ sql });
  useEffect(() => {
    let [timer, asking] = [0, new AbortController()];
    const stop = (): void => {
      clearTimeout(timer);
      asking.abort();
    };
    const ask = async (): Promise<void> => {
      stop();
      if (document.hidden) return;
      const { signal } = (asking = new AbortController());
      const answer = await select<Row>(sql, { signal }).then(
        (rows) => ({ rows, error: undefined }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      if (signal.aborted) return;
      setLive((last) => ({ ...(last.sql === sql && last), ...answer, sql }));
      timer = window.setTimeout(ask, seconds * 1000);
    };
    void ask();
    addEventListener("refresh", ask);
    addEventListener("visibilitychange", ask);
    return () => {
      stop();
      removeEventListener("refresh", ask);
      removeEventListener("visibilitychange", ask);
    };
  }, [sql, seconds]);
  return live.sql === sql ? live : {};
}

export function useStored<T>(place: Stored<T>): [T, (value: T) => void] {
  const [, setValue] = useState(place.get());
  return [
    place.get(),
    (value) => {
      place.set(value);
      setValue(value);
    },
  ];
}

export function useSize(element: RefObject<HTMLElement | null>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const target = element.current!;
    const observer = new ResizeObserver(() => setSize({ width: target.clientWidth, height: target.clientHeight }));
    observer.observe(target);
    return () => observer.disconnect();
  }, []);
  return size;
}

export function useWindowEvent<E extends Event>(name: string, handle: (event: E) => void): void {
  useLayoutEffect(() => {
    const listener = (event: Event): void => handle(event as E);
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  });
}
