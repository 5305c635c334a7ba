// An audio worklet that turns the microphone into 16 kHz, 16-bit PCM. Not every browser can record at that rate itself.

const RATE = 16_000;
const CHUNK_SAMPLES = 1024;

registerProcessor(
  "pcm",
  class extends AudioWorkletProcessor {
    samples = [];
    sum = 0;
    count = 0;
    phase = 0;

    process([[channel = []]]) {
      for (const sample of channel) {
        this.sum += sample;
        this.count += 1;
        this.phase += RATE;
        if (this.phase < sampleRate) continue;
        const mean = Math.max(-1, Math.min(1, this.sum / this.count));
        for (; this.phase >= sampleRate; this.phase -= sampleRate) this.samples.push(mean * 0x7fff);
        this.sum = this.count = 0;
      }
      if (this.samples.length >= CHUNK_SAMPLES) this.port.postMessage(Int16Array.from(this.samples.splice(0)).buffer);
      return true;
    }
  },
);
