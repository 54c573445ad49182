// A reply that has been taken, watched during the next turn in case it goes on.

// The reply of a finished turn, as it stood when the next prompt was typed.
class TakenReply {
  constructor({ parts, reading }) {
    this.parts = parts;
    this.echo = reading?.echo?.texts[0];
    this.letters = this.shown();
  }

  shown() {
    return letters(this.parts.flatMap((part) => textsIn(part, isFurniture)).map((node) => node.data).join(""));
  }

  // A page may use the same elements for the next reply, so this one must still stand between the two prompts.
  hasGrown(nextEcho) {
    if (!nextEcho || !this.echo || this.echo.node.data !== this.echo.text) return false;
    const shown = this.shown();
    if (shown === this.letters || !shown.startsWith(this.letters)) return false;
    const texts = pageTexts();
    const ends = [this.echo.node, nextEcho.texts[0].node].map((node) => texts.indexOf(node));
    const isBetween = (index) => Math.min(...ends) < index && index < Math.max(...ends);
    return !ends.includes(-1) && texts.every((node, index) => isBetween(index) || !this.parts.some((part) => holds(part, node)));
  }
}
