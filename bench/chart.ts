/** A bar for each row that has a peer: Covey's figure as a share of the best peer's. */
import { figure, type Row, standing } from "./report.ts";

const [WIDTH, TOP, LINE] = [940, 56, 20];
/** Where the bars begin, and the length of one that equals the peer. */
const [LEFT, WHOLE] = [390, 260];
/** A longer bar is cut, and its label has the ratio. */
const LONGEST = 1.25;

const escaped = (text: string) => text.replaceAll("`", "").replaceAll("&", "&amp;").replaceAll("<", "&lt;");

export function chart(rows: Row[]): string {
  const compared = rows.flatMap((row) => {
    const place = standing(row);
    return place ? [{ name: row.name, ...place }] : [];
  });
  const bars = compared.map(({ name, peer, ratio }, n) => {
    const [y, length] = [TOP + n * LINE, Math.ceil(Math.min(ratio, LONGEST) * WHOLE)];
    return [
      `<text x="${LEFT - 8}" y="${y + 11}" text-anchor="end">${escaped(name)}</text>`,
      `<rect x="${LEFT}" y="${y}" width="${WHOLE}" height="14" fill="#e6e9ed"/>`,
      `<rect x="${LEFT}" y="${y}" width="${length}" height="14" fill="${ratio > 1 ? "#c4432b" : "#1f6fb2"}"/>`,
      `<text x="${LEFT + Math.max(length, WHOLE) + 8}" y="${y + 11}">${figure(ratio)}× ${escaped(peer)}</text>`,
    ].join("");
  });
  const height = TOP + bars.length * LINE + 10;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">
<title>Covey beside the best peer in each row</title>
<rect width="${WIDTH}" height="${height}" fill="#fff"/>
<text x="16" y="22" font-size="15" font-weight="600">Covey beside the best peer in each row, with a scripted model</text>
<text x="16" y="40" fill="#59636e">The grey bar is the peer. Shorter is better, and a red bar is a row that Covey loses.</text>
${bars.join("\n")}
</svg>
`;
}
