import { settings } from "../core/settings";

export type Rgb = [number, number, number];

function fromHsl(hue: number, saturation: number, lightness: number): Rgb {
  const channel = (turn: number): number => {
    const k = (turn + hue / 30) % 12;
    return Math.round(
      255 * (lightness - saturation * Math.min(lightness, 1 - lightness) * Math.max(-1, Math.min(k - 3, 9 - k, 1))),
    );
  };
  return [channel(0), channel(8), channel(4)];
}

// No red: that is for stalls.
const HUES = [212, 36, 152, 266, 188, 52, 318, 96, 232, 22, 170, 290];
const PALETTES = {
  light: [0.72, 0.8].flatMap((lightness) =>
    HUES.map((hue) => fromHsl(hue, 0.58, hue > 45 && hue < 200 ? lightness - 0.09 : lightness)),
  ),
  dark: [0.42, 0.34].flatMap((lightness) =>
    HUES.map((hue) => fromHsl(hue, 0.44, hue > 45 && hue < 200 ? lightness - 0.05 : lightness + 0.04)),
  ),
};

/** Names that differ only in their numbers get shades of one hue. */
export function colourOfName(name: string): Rgb {
  let [hash, digits] = [7, 0];
  for (let i = 0; i < name.length; i++) {
    const code = name.charCodeAt(i);
    if (code >= 48 && code <= 57) digits = code;
    else hash = Math.imul(hash ^ code, 16777619);
  }
  return PALETTES[settings.value.theme][((hash >>> 8) % HUES.length) + (((hash >>> 20) + digits) % 2) * HUES.length]!;
}

/** For a share of 1, from faint to strong. */
export function heat(share: number): Rgb {
  const stops: Rgb[] =
    settings.value.theme === "dark"
      ? [
          [34, 44, 62],
          [52, 104, 170],
          [226, 170, 80],
          [244, 104, 80],
        ]
      : [
          [236, 243, 252],
          [146, 188, 236],
          [247, 196, 108],
          [226, 92, 68],
        ];
  const place = Math.max(0, Math.min(share || 0, 0.9999)) * (stops.length - 1);
  const [from, to] = [stops[Math.floor(place)]!, stops[Math.floor(place) + 1]!];
  return from.map((channel, i) => Math.round(channel + (to[i]! - channel) * (place % 1))) as Rgb;
}

export function css(colour: Rgb): string {
  return `rgb(${colour.join(" ")})`;
}

/** The name of a theme's colour for the series at this place. */
export function seriesColour(place: number): string {
  return `series-${place % 9}`;
}
