/** `range` is as `engines` has it: clauses such as `^20.19.0` and `>=22.12.0`, joined by `||`. */
export function checkNodeVersion(version: string, range: string): void {
  const [major, minor] = version.split('.').map(Number);
  const clauses = [...range.matchAll(/(\^|>=)(\d+)\.(\d+)\.0/g)].map(([, sign, first, second]) => ({
    fits: major === Number(first) ? minor >= Number(second) : sign === '>=' && major > Number(first),
    text: `${first}.${second} or ${sign === '^' ? `a later ${first}` : 'later'}`,
  }));
  if (clauses.some(({ fits }) => fits)) return;
  throw new Error(
    `This is Node ${version}, and Seamline needs ${clauses.map(({ text }) => text).join(', or ')}. Upgrade Node.`,
  );
}
