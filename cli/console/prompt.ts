import { button, buttonRow, element, submitter } from './dom.ts';

export interface Prompt {
  readonly title: string;
  readonly text: string;
  readonly fields: readonly { readonly label: string; readonly value?: string; readonly hint?: string }[];
  /** The label of the button that goes ahead. */
  readonly action: string;
  readonly isDangerous?: boolean;
  /** Takes what the fields hold. If it fails, the dialog stays open and says why. */
  run(values: string[]): Promise<void>;
}

export function prompt({ title, text, fields, action, isDangerous, ...work }: Prompt): void {
  const inputs = fields.map(({ value = '', hint = '' }) =>
    element('input', { value, placeholder: hint, spellcheck: false, autocomplete: 'off' }),
  );
  const failure = element('p', { className: 'bad', role: 'alert' });
  const go = element('button', { className: isDangerous ? 'destructive' : 'primary' }, action);
  async function submit(): Promise<void> {
    go.disabled = true;
    failure.textContent = '';
    try {
      await work.run(inputs.map(({ value }) => value));
      dialog.close();
    } catch (error) {
      failure.textContent = (error as Error).message;
      go.disabled = false;
    }
  }
  const form = element(
    'form',
    { onsubmit: submitter(submit), oninput: () => (failure.textContent = '') },
    element('h2', {}, title),
    element('p', {}, text),
    ...fields.map(({ label }, index) => element('label', {}, label, inputs[index])),
    failure,
    buttonRow(
      button('Cancel', () => dialog.close()),
      go,
    ),
  );
  const dialog = element('dialog', { className: 'prompt', ariaLabel: title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
