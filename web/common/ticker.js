// The clock of every animation on the site.
"use strict";

/**
 * Calls `step` `rate` times a second and `draw` once a frame, but only while its element is on
 * screen: a paused or hidden widget uses no CPU. It starts paused for those who ask for reduced
 * motion, and sends "change" when it is paused or resumed.
 */
class Ticker extends EventTarget {
  static BUDGET = 10; // milliseconds of steps in a frame, so that any rate leaves the page responsive

  /** Steps a second, as measured. */
  measured = 0;
  #playing = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  /** The watched elements that are on screen. @type {Set<Element>} */
  #visible = new Set();
  #stale = true;
  #request = 0;
  #lastFrame = 0;
  #owed = 0;
  #skipping = 0;
  #mostSteps = 1; // in a frame, where there is a `finish`
  #sample = { steps: 0, seconds: 0 };
  #element;
  #observer;
  #step;
  #draw;
  #finish;

  /**
   * @param {Element} element
   * @param {{step(): void, draw(): void, finish?(): unknown, rate?: number, playing?: boolean}} options
   *   `rate` may be Infinity; `playing: false` starts paused for everyone; `finish` waits for a frame's steps,
   *   where `step` only hands them to a graphics card
   */
  constructor(element, { step, draw, finish, rate = 60, playing = true }) {
    super();
    this.rate = rate;
    this.#element = element;
    this.#step = step;
    this.#draw = draw;
    this.#finish = finish;
    this.#playing &&= playing;
    this.#observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries)
        this.#visible[isIntersecting ? "add" : "delete"](target);
      this.#schedule();
    });
    this.watch(element);
  }

  /** Run while this element is on screen, too: on a phone, a widget's parts are seldom seen together. @param {Element} element */
  watch(element) {
    this.#observer.observe(element);
  }

  get playing() {
    return this.#playing;
  }

  set playing(playing) {
    this.#playing = playing;
    this.measured = 0;
    this.dispatchEvent(new Event("change"));
    this.redraw();
  }

  /** Draw in the next frame, even while paused. */
  redraw() {
    this.#stale = true;
    this.#schedule();
  }

  /** Pause, and take one step. */
  stepOnce() {
    this.playing = false;
    this.#step();
  }

  /** Take the next `count` steps as fast as possible and unseen, even while paused. @param {number} count */
  skip(count) {
    this.#skipping = count;
    this.redraw();
  }

  /** Stop for good. */
  dispose() {
    this.#observer.disconnect();
    this.#visible.clear();
    cancelAnimationFrame(this.#request);
  }

  #schedule() {
    if (!this.#visible.size || !(this.#playing || this.#stale)) this.#lastFrame = 0;
    else this.#request ||= requestAnimationFrame((now) => this.#frame(now));
  }

  /** @param {number} now */
  #frame(now) {
    this.#request = 0;
    const seconds = this.#lastFrame ? (now - this.#lastFrame) / 1000 : 0;
    this.#lastFrame = now;
    if (this.#skipping) this.#skipping -= this.#run(this.#skipping);
    else if (this.#playing && seconds > 0) this.#advance(seconds);
    this.#element.ariaBusy = this.#skipping ? "true" : null;
    if (this.#stale && !this.#skipping) {
      this.#stale = false;
      this.#draw();
    }
    this.#schedule();
  }

  /** @param {number} seconds since the last frame */
  #advance(seconds) {
    this.#owed += this.rate * Math.min(seconds, 0.1);
    const steps = this.#run(Math.floor(this.#owed));
    this.#owed = this.#owed % 1 || 0; // steps that did not fit in the frame are dropped
    this.#stale ||= steps > 0;
    this.#sample.steps += steps;
    this.#sample.seconds += seconds;
    if (this.#sample.seconds >= 0.5 && steps > 0) {
      this.measured = this.#sample.steps / this.#sample.seconds;
      this.#sample = { steps: 0, seconds: 0 };
    }
  }

  /** Take up to `count` steps, and say how many there was time for. @param {number} count */
  #run(count) {
    const start = performance.now();
    const budget = Ticker.BUDGET * (this.#skipping ? 4 : 1); // no motion to keep smooth
    const most = this.#finish ? Math.min(count, this.#mostSteps) : count;
    let steps = 0;
    while (steps < most && (this.#playing || this.#skipping)) {
      this.#step();
      steps++;
      if (performance.now() > start + budget) break;
    }
    if (this.#finish && steps) {
      // Steps that are only queued seem to cost nothing, so this frame's time sets how many the next may take.
      this.#finish();
      const fitting = Math.floor((steps * budget) / (performance.now() - start));
      this.#mostSteps = Math.max(Math.min(fitting, 2 * steps + 2), 1);
    }
    return steps;
  }
}
