interface Task {
  readonly workloads: readonly string[];
}

/**
 * Runs up to `parallel` tasks at once, and those that share a workload one after another, in order.
 * Once `run` has given false, no more are started. It must not reject.
 */
export async function runInTurn<T extends Task>(
  tasks: readonly T[],
  parallel: number,
  run: (task: T) => Promise<boolean>,
): Promise<void> {
  const open = new Set(tasks);
  const running = new Map<T, Promise<T>>();
  const failed = new Set<T>();
  for (;;) {
    const taken = new Set<string>();
    for (const task of open) {
      const isFree = !running.has(task) && !task.workloads.some((it) => taken.has(it));
      if (failed.size === 0 && isFree && running.size < parallel) {
        const ended = run(task).then((isWell) => {
          if (!isWell) failed.add(task);
          return task;
        });
        running.set(task, ended);
      }
      for (const it of task.workloads) taken.add(it);
    }
    if (running.size === 0) return;
    const ended = await Promise.race(running.values());
    running.delete(ended);
    open.delete(ended);
  }
}
