// Finds names whatever their titles, word order, accents and small slips.

const MOST_RESULTS = 7;
// An exact match outranks any partial match, whatever their counts.
const EXACT_MATCH_BONUS = 10;
const STROKED = { ł: "l", ø: "o", đ: "d", ħ: "h", ı: "i", ß: "ss", ς: "σ", æ: "ae", œ: "oe" };

/** Plain lower-case words, with a space at both ends. */
function fold(text) {
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[łøđħıßςæœ]/g, (letter) => STROKED[letter]);
  return ` ${plain.replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;
}

const wordsOf = (folded) => folded.split(" ").filter(Boolean);

/** Whether so many letters changed, added, dropped or swapped turn one word into the other. */
function isWithin(a, b, slips) {
  if (Math.abs(a.length - b.length) > slips) return false;
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  if (same === a.length || same === b.length) return true;
  if (!slips) return false;
  const rest = (inA, inB) => isWithin(a.slice(same + inA), b.slice(same + inB), slips - 1);
  return rest(1, 1) || rest(1, 0) || rest(0, 1) || (a[same] === b[same + 1] && a[same + 1] === b[same] && rest(2, 2));
}

const starts = (name, word) => name.includes(` ${word}`);
const resembles = (name, word) => starts(name, word) || (word.length > 3 && wordsOf(name).some((own) => isWithin(word, own, word.length > 7 ? 2 : 1)));

/**
 * Each entry has `names` and a `count`, and may have `exactNames`, which go first if typed in full. Gives a function from typed text to the entries that fit, the best first.
 * A result `isPart` if the typed words are only some of its name's, and `isLoose` if typed words were dropped to find it.
 */
export function matcher(entries, titles) {
  const folded = entries.map((entry) => [...new Set(entry.names.map(fold))]);
  const exactNames = entries.map((entry) => (entry.exactNames ?? []).map(fold));
  const skipped = new Set(titles.map((title) => fold(title).trim()));

  function rate(words, fits, bonus, found) {
    folded.forEach((names, n) => {
      for (const name of names) {
        if (!words.every((word) => fits(name, word))) continue;
        const areWhole = words.every((word) => name.includes(` ${word} `));
        const isAll = wordsOf(name).length === words.length;
        const score = bonus + Math.log10(entries[n].count + 1) + areWhole + 0.5 * isAll + (areWhole && isAll) + 0.5 * (name === names[0]);
        if (!(score <= found.get(n)?.score)) found.set(n, { score, isPart: areWhole && !isAll });
      }
    });
  }

  return (text) => {
    const typed = wordsOf(fold(text));
    const bare = typed.filter((word) => !skipped.has(word));
    const found = new Map();
    if (typed.length) rate(typed, starts, 0, found);
    if (bare.length && bare.length < typed.length) rate(bare, starts, -0.5, found);
    if (bare.length && ![...found.values()].some(({ score }) => score >= 3)) rate(bare, resembles, -1, found);
    const foldedText = fold(text);
    for (const [index, fit] of found) {
      const nameIndex = exactNames[index].indexOf(foldedText);
      if (nameIndex >= 0) found.set(index, { score: fit.score + EXACT_MATCH_BONUS * (nameIndex ? 1 : 2), isExact: true });
    }
    const isLoose = !found.size;
    // A title that no list has, as in "High Representative Borrell".
    for (let first = 1; first < bare.length && !found.size; first++) rate(bare.slice(first), starts, 0, found);
    return [...found].sort((a, b) => b[1].score - a[1].score).slice(0, MOST_RESULTS).map(([n, fit]) => ({ ...entries[n], isPart: false, isExact: false, ...fit, isLoose }));
  };
}
