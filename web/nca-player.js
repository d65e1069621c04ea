// An automaton on any canvas: `new NCAPlayer(canvas, model)`. Needs nca.js and common/ticker.js,
// and shows a model's detail if nca-detail.js is loaded too.
"use strict";

/** @typedef {{width: number, height: number, channels: number, state: Float32Array}} Cells */
/** @typedef {{left: number, top: number, width: number, height: number}} PixelBox */

/** A canvas that shows a grid of cells, and a cursor on it that mouse, pen, touch and keys all move. */
class NCAPlate {
  /** @type {Record<string, number[] | undefined>} */
  static #ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

  /** @type {{row: number, column: number} | undefined} */
  cursor;
  #grid = { width: 0, height: 0, scale: 1 }; // in cells, and pixels along a cell
  #image = new ImageData(1, 1);
  /** The boxes of pixels that outlines have covered since the last picture. @type {PixelBox[]} */
  #covered = [];
  #listening = new AbortController();

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const context = canvas.getContext("2d");
    if (!context) throw new Error("This canvas is already used for something other than 2D drawing.");
    this.canvas = canvas;
    this.context = context;
  }

  /**
   * Call `touch` for every cell along a stroke, `first` on the one that starts it, and `moved` after each event.
   * A finger that starts upwards or downwards scrolls the page and touches nothing, unless `scrolls` is false.
   * @param {(row: number, column: number, first: boolean) => void} touch @param {() => void} moved
   */
  listen(touch, moved, { scrolls = true } = {}) {
    const { canvas } = this;
    canvas.tabIndex = 0;
    canvas.style.touchAction = scrolls ? "pan-y pinch-zoom" : "pinch-zoom";
    canvas.style.cursor = "crosshair";
    let pressed = false;
    /** A finger that is down, and may yet turn out to be scrolling. @type {{x: number, y: number, row: number, column: number} | undefined} */
    let finger;
    /** @template {keyof HTMLElementEventMap} K @param {K} type @param {(event: HTMLElementEventMap[K]) => unknown} handle */
    const on = (type, handle) => {
      const { signal } = this.#listening;
      canvas.addEventListener(type, handle, { signal });
      canvas.addEventListener(type, moved, { signal });
    };
    /** @param {{row: number, column: number}} to */
    const press = (to) => {
      [this.cursor, pressed, finger] = [to, true, undefined];
      touch(to.row, to.column, true);
    };
    /** A quick pointer jumps over cells, so walk the line between two events. @param {{row: number, column: number}} to */
    const move = (to) => {
      const from = this.cursor ?? to;
      const [down, across] = [to.row - from.row, to.column - from.column];
      const length = pressed ? Math.max(Math.abs(down), Math.abs(across)) : 0;
      for (let i = 1; i <= length; i++) {
        touch(
          from.row + Math.round((down * i) / length),
          from.column + Math.round((across * i) / length),
          false,
        );
      }
      this.cursor = to;
    };
    const leave = () => ([this.cursor, pressed, finger] = [undefined, false, undefined]);

    on("pointerdown", (event) => {
      if (event.button !== 0 || !event.isPrimary) return;
      canvas.setPointerCapture(event.pointerId);
      if (event.pointerType === "mouse" || !scrolls) press(this.#cellAt(event));
      else finger = { x: event.clientX, y: event.clientY, ...this.#cellAt(event) };
    });
    on("pointermove", (event) => {
      if (!event.isPrimary) return;
      if (finger && Math.abs(event.clientX - finger.x) > Math.max(Math.abs(event.clientY - finger.y), 8))
        press(finger);
      if (!finger) move(this.#cellAt(event));
    });
    on("pointerup", () => {
      if (finger) press(finger); // a tap
      pressed = false;
    });
    on("pointerleave", leave); // also when the browser takes the finger, to scroll
    on("blur", () => pressed || finger || leave());
    on("keyup", (event) => NCAPlate.#ARROWS[event.key] || event.key === "Shift" || (pressed = false));
    on("keydown", (event) => {
      const arrow = NCAPlate.#ARROWS[event.key];
      if (event.key === "Tab") pressed = false;
      if (event.altKey || event.metaKey || !(arrow || event.key === " " || event.key === "Enter")) return;
      event.preventDefault();
      const { width, height } = this.#grid;
      const { row, column } = this.cursor ?? { row: height >> 1, column: width >> 1 };
      const stride = event.shiftKey ? 8 : 1;
      if (!arrow) return pressed || press({ row, column });
      move({
        row: Math.min(Math.max(row + stride * arrow[0], 0), height - 1),
        column: Math.min(Math.max(column + stride * arrow[1], 0), width - 1),
      });
    });
  }

  /** @param {PointerEvent} event */
  #cellAt(event) {
    const [{ width, height }, { clientWidth, clientHeight }] = [this.#grid, this.canvas];
    let [across, down] = [clientWidth / width, clientHeight / height]; // the size of a cell on screen
    if (getComputedStyle(this.canvas).objectFit === "contain") across = down = Math.min(across, down);
    return {
      row: Math.floor(height / 2 + (event.offsetY - clientHeight / 2) / down),
      column: Math.floor(width / 2 + (event.offsetX - clientWidth / 2) / across),
    };
  }

  /** @param {{width: number, height: number}} grid @param {number} scale pixels along a cell */
  resize({ width, height }, scale = 1) {
    const old = this.#grid;
    if (old.width === width && old.height === height && old.scale === scale) return;
    this.#grid = { width, height, scale };
    Object.assign(this.canvas, { width: scale * width, height: scale * height });
    this.canvas.style.imageRendering = scale > 1 ? "auto" : "pixelated";
    this.canvas.style.setProperty("--shape", String(width / height));
  }

  /** Show the RGBA bytes that `fill` writes. @param {{width: number, height: number}} grid @param {(pixels: Uint8ClampedArray) => void} fill */
  paint({ width, height }, fill) {
    this.resize({ width, height });
    if (this.#image.width !== width || this.#image.height !== height)
      this.#image = new ImageData(width, height);
    fill(this.#image.data);
    this.context.putImageData(this.#image, 0, 0);
    this.#covered = [];
  }

  /** Show a picture in detail. Only what has changed is decoded, and only that is copied.
   * @param {DetailView} view @param {number} milliseconds that decoding may take */
  showDetail(view, milliseconds) {
    const { width, height, scale, pixels } = view;
    this.resize({ width: width / scale, height: height / scale }, scale);
    const boxes = [view.update(milliseconds), ...this.#covered.splice(0)];
    if (this.#image.data !== pixels) {
      this.#image = new ImageData(pixels, width, height);
      boxes.push({ left: 0, top: 0, width, height });
    }
    for (const box of boxes) {
      if (box) this.context.putImageData(this.#image, 0, 0, box.left, box.top, box.width, box.height);
    }
  }

  /** Show an automaton's colours, on white unless `transparent`. @param {Cells} automaton */
  show(automaton, transparent = false) {
    this.paint(automaton, (pixels) => {
      NCAPlate.overlay(automaton, pixels.fill(transparent ? 0 : 255));
      for (let i = 0; transparent && i < pixels.length; i += 4) {
        for (let c = 0; c < 3; c++) pixels[i + c] *= 255 / pixels[i + 3]; // a canvas wants straight alpha
      }
    });
  }

  /** Lay an automaton's premultiplied colours over `pixels`. @param {Cells} automaton @param {Uint8ClampedArray} pixels */
  static overlay({ state, channels }, pixels) {
    for (let cell = 0, i = 0; i < pixels.length; cell += channels, i += 4) {
      if (state[cell + NCA.ALPHA] === 0) continue;
      const behind = 1 - Math.min(Math.max(state[cell + NCA.ALPHA], 0), 1);
      for (let c = 0; c < 4; c++) pixels[i + c] = 255 * state[cell + c] + behind * pixels[i + c];
    }
  }

  /** Tint the rim of the disc of cells round the cursor. @param {number} radius */
  outline(radius, cursor = this.cursor) {
    if (!cursor) return;
    this.context.fillStyle = "#1f262959";
    const [reach, { scale }] = [Math.ceil(radius), this.#grid];
    const [left, top, side] = [cursor.column - reach, cursor.row - reach, 2 * reach + 1].map(
      (n) => n * scale,
    );
    this.#covered.push({ left, top, width: side, height: side });
    if (scale > 1) {
      Object.assign(this.context, { strokeStyle: this.context.fillStyle, lineWidth: scale / 4 });
      this.context.beginPath();
      this.context.arc(left + side / 2, top + side / 2, radius * scale, 0, 2 * Math.PI);
      return this.context.stroke();
    }
    for (let y = -reach; y <= reach; y++) {
      for (let x = -reach; x <= reach; x++) {
        const distance = Math.hypot(y, x);
        if (distance >= radius || distance < radius - 1) continue;
        this.context.fillRect(cursor.column + x, cursor.row + y, 1, 1);
      }
    }
  }

  dispose() {
    this.#listening.abort();
  }
}

/** Grows a model on a canvas, where visitors can wound it. */
class NCAPlayer {
  static DECODING = 6; // milliseconds of a frame

  /** What a press does. @type {"erase" | "plant" | "look"} */
  tool = "erase";
  /** Called before each frame is shown; it may paint on `plate`. */
  onDraw = () => {};
  /** How a step is taken. automaton/engine.js puts a faster way here, for large grids. @param {Automaton} automaton */
  static step = (automaton) => automaton.step();
  step = NCAPlayer.step;
  /** Paints the plate in place of the figure. @type {((plate: NCAPlate) => void) | undefined} */
  painter;
  /** Called if the model's detail is damaged. Its cells are shown instead. @type {(error: unknown) => void} */
  onError = (error) => console.error(error);
  /** @type {DetailView | undefined} */
  #view;
  /** A loop's state as its last beat ended. @type {Float32Array | undefined} */
  #dueFrame;

  /**
   * @param {HTMLCanvasElement} canvas @param {NCAModel} model
   * @param {AutomatonOptions & {speed?: number, brush?: number, transparent?: boolean, detail?: boolean}} [options]
   *   `speed` is in steps a second; `brush` is the eraser's radius in cells, and 0 ignores the pointer
   */
  constructor(
    canvas,
    model,
    { speed = NCAPlayer.paceOf(model), brush = 6, transparent = false, detail = true, ...options } = {},
  ) {
    this.automaton = new NCA.Automaton(model, options);
    this.brush = brush;
    /** Whether to show the model's detail, if it has any, or its cells. */
    this.detail = detail;
    if (!transparent) canvas.style.backgroundColor = "#fff"; // behind the detail
    this.plate = new NCAPlate(canvas);
    this.plate.resize(this.automaton);
    this.ticker = new Ticker(canvas, {
      rate: speed,
      step: () => this.#advance(),
      draw: () => {
        this.#paint(transparent);
        this.onDraw();
        this.plate.outline(this.tool === "erase" ? this.brush : 1.5);
      },
    });
    if (brush > 0) {
      this.plate.listen(
        (row, column, first) => {
          if (this.tool === "erase") this.automaton.erase(row, column, this.brush);
          if (this.tool === "plant" && first) this.automaton.plant(row, column);
          this.touched();
        },
        () => this.ticker.redraw(),
      );
    }
    this.#begin(options);
  }

  #advance() {
    const { automaton } = this;
    this.step(automaton);
    if (automaton.steps % (automaton.model.beat ?? NaN) === 0) this.#dueFrame = automaton.state.slice();
  }

  /** Call it after changing the cells by hand, so that the change shows at once. */
  touched() {
    this.#dueFrame = undefined;
    this.ticker.redraw();
  }

  /** @param {boolean} transparent */
  #paint(transparent) {
    const { automaton, ticker } = this;
    // The decoder knows its cells by what they perceive, and a turned cell perceives something else.
    const view = this.detail && automaton.angle === 0 ? this.#view : undefined;
    // At its own pace a loop shows whole frames, as its original does. Slower, it shows the steps between them.
    const whole = ticker.playing && ticker.rate >= NCAPlayer.paceOf(automaton.model) && this.#dueFrame;
    if (this.painter) return this.painter(this.plate);
    if (!view) return this.plate.show(whole ? { ...automaton, state: whole } : automaton, transparent);
    this.plate.showDetail(view, ticker.playing ? NCAPlayer.DECODING : Infinity);
    if (view.behind) this.ticker.redraw();
  }

  /** Grow another model instead, at the same angle, and at the same firing rate if that was changed.
   * @param {NCAModel} model @param {AutomatonOptions} [options] */
  load(model, options) {
    const { angle, fireRate, model: old } = this.automaton;
    const changed = fireRate !== (old.fireRate ?? NCA.FIRE_RATE);
    this.automaton = new NCA.Automaton(model, { angle, ...(changed && { fireRate }), ...options });
    if (this.ticker.rate === NCAPlayer.paceOf(old)) this.ticker.rate = NCAPlayer.paceOf(model);
    this.#begin(options);
  }

  /** Back to a seed, with new luck. */
  reset() {
    this.automaton.key++;
    this.automaton.reset();
    this.touched();
    this.ticker.skip(0);
  }

  /** Stop, and let go of the canvas. */
  dispose() {
    this.ticker.dispose();
    this.plate.dispose();
  }

  /** @param {AutomatonOptions} [options] */
  #begin({ checkpoint = -1 } = {}) {
    const { automaton } = this;
    const { model } = automaton;
    this.ticker.skip(this.ticker.playing ? 0 : NCAPlayer.stepsToGrow(model)); // or a still page shows one cell
    this.#view = this.#dueFrame = undefined;
    const isFinal = model.checkpoints.at(checkpoint) === model.checkpoints.at(-1); // the decoder knows no other
    if (!isFinal || typeof NCADetail === "undefined") return;
    NCADetail.open(model).then(
      (decoder) => {
        if (!decoder || automaton !== this.automaton) return;
        this.#view = new NCADetail.View(decoder, automaton);
        this.ticker.redraw();
      },
      (error) => automaton === this.automaton && this.onError(error),
    );
  }

  /** For a loop, a whole number of beats, since a frame is due as its beat ends. @param {NCAModel} model */
  static stepsToGrow({ width, height, fireRate = NCA.FIRE_RATE, beat = 1 }) {
    const spread = Math.min(Math.max(fireRate, 0.05), NCA.FIRE_RATE); // cells a step, roughly
    return beat * Math.ceil(Math.max(width, height, 48) / spread / beat); // even a small figure is given 96 steps
  }

  /** Steps a second: for a loop, those that play it as fast as its original. @param {NCAModel} model */
  static paceOf = ({ beat, frameMs = 0 }) => (beat && frameMs > 0 ? (1000 * beat) / frameMs : 60);
}
