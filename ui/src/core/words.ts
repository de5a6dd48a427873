import { chinese } from "./chinese";
import { settings } from "./settings";

/** Only a phrase that has a translation compiles. */
export type Phrase = keyof typeof chinese;

/** `values` take the places {0}, {1} and so on. */
export function t(phrase: Phrase, ...values: (string | number)[]): string {
  return word(phrase).replace(/\{(\d)\}/g, (_, place: string) => String(values[Number(place)]));
}

/** A word from the server, translated if it is a known one. */
export function word(text: string): string {
  return settings.value.language === "zh" && Object.hasOwn(chinese, text) ? chinese[text as Phrase] : text;
}

/** A key such as "data_loader" as a label. */
export function label(key: string): string {
  const text = key.replaceAll("_", " ").replace(/\b(kv|gc|hlo|hbm|mxu|tf|id)\b/g, (short) => short.toUpperCase());
  return word(text.charAt(0).toUpperCase() + text.slice(1));
}
