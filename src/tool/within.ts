/** The work's result, or else what `late` gives or throws when the time is up. The work itself goes on. */
export async function within<Result, Late>(
  ms: number,
  work: Result | Promise<Result>,
  late: () => Late,
): Promise<Result | Late> {
  const timeUp = Promise.withResolvers<void>();
  const timer = setTimeout(() => timeUp.resolve(), ms);
  try {
    return await Promise.race([work, timeUp.promise.then(late)]);
  } finally {
    clearTimeout(timer);
  }
}
