export const round = (value: number, digits = 3) => Number(value.toFixed(digits));

export const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];

/** The last line of a benchmark's output. It ends the process, with 1 if the run was not what it claims to be. */
export function report(result: object, ok: boolean) {
  process.stdout.write(`${JSON.stringify({ ...result, ok })}\n`, () => process.exit(ok ? 0 : 1));
}
