const DEADLINE_MS = 8000;

export interface Poll<T> {
  readonly url: () => string;
  readonly pauseMs: () => number;
  readonly onAnswer: (answer: T) => void;
  /** With a sentence that says why. */
  readonly onFailure: (why: string) => void;
}

/**
 * Asks again and again, until the returned function is called. Between requests it holds no
 * connection, so any number of tabs can follow, and each answer shows that the server is alive.
 */
export function poll<T>({ url, pauseMs, onAnswer, onFailure }: Poll<T>): () => void {
  const stop = new AbortController();
  let timer: number | undefined;
  const ask = async (): Promise<void> => {
    timer = undefined;
    const outcome = await get(url(), stop.signal);
    if (stop.signal.aborted) return;
    if ('why' in outcome) onFailure(outcome.why);
    else onAnswer(outcome.answer as T);
    timer = window.setTimeout(() => void ask(), pauseMs());
  };
  // A hidden tab's timers may be a minute late.
  const hurry = (): void => {
    if (timer === undefined) return;
    window.clearTimeout(timer);
    void ask();
  };
  document.addEventListener('visibilitychange', hurry, { signal: stop.signal });
  void ask();
  return () => {
    stop.abort();
    window.clearTimeout(timer);
  };
}

async function get(url: string, stop: AbortSignal): Promise<{ answer: unknown } | { why: string }> {
  const late = new AbortController();
  const deadline = window.setTimeout(() => late.abort(), DEADLINE_MS);
  try {
    const response = await fetch(url, { signal: AbortSignal.any([stop, late.signal]) });
    if (response.ok) return { answer: await response.json() };
    return response.status === 403
      ? { why: 'stowage ui was started again. Open the new address that it printed.' }
      : { why: `stowage ui has failed: ${(await response.text()).trim()}` };
  } catch {
    return late.signal.aborted
      ? { why: 'stowage ui does not answer.' }
      : { why: 'stowage ui has stopped, or cannot be reached.' };
  } finally {
    window.clearTimeout(deadline);
  }
}
