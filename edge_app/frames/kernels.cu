// What HostFrame does with OpenCV, for a frame in GPU memory. frames/cuda.py launches these.

typedef unsigned char byte;

struct Plane { int offset, step, columns, rows; };  // in bytes: where it starts, and from one pixel to the next

// The head of a loaded frame. The planes' pixels follow it.
struct Layout {
    Plane planes[3];
    float to_rgb[3][4];
    float to_grey[3];
    float width, height;
};

struct Box { float x0, y0, x1, y1; };

// The part of the source that one of `count` target pixels covers. One that is under a pixel wide is widened to one,
// which makes the mean below a linear interpolation. The source is whole pixels, as on the host.
struct Span {
    float from, to;
    __device__ Span(float start, float end, int pixels, int index, int count) {
        const float first = floorf(start), last = fminf(ceilf(end), pixels);
        const float scale = (last - first) / count, half = fmaxf(scale, 1.f) / 2, centre = first + (index + .5f) * scale;
        from = fmaxf(centre - half, first);
        to = fminf(centre + half, last);
    }
    __device__ float share(int pixel) const { return (fminf(to, pixel + 1.f) - fmaxf(from, pixel)) / (to - from); }
};

__device__ float mean(const Layout *frame, int index, Box box, int x, int y, int columns, int rows) {
    const Plane plane = frame->planes[index];
    const float across = plane.columns / frame->width, down = plane.rows / frame->height;
    const Span xs(box.x0 * across, box.x1 * across, plane.columns, x, columns);
    const Span ys(box.y0 * down, box.y1 * down, plane.rows, y, rows);
    const byte *pixels = (const byte *)frame + plane.offset;
    float sum = 0;
    for (int row = ys.from; row < ys.to; row++) {
        float line = 0;
        for (int column = xs.from; column < xs.to; column++)
            line += xs.share(column) * pixels[(row * plane.columns + column) * plane.step];
        sum += ys.share(row) * line;
    }
    return sum;
}

__device__ byte level(float value) { return fminf(fmaxf(value + .5f, 0.f), 255.f); }

// Scales `seen` of the frame onto `target` of the image, in RGB or grey. The rest is black, and so is whatever the
// mask's part `masked`, which covers the whole image, has as 0.
extern "C" __global__ void sample(
    const Layout *frame, Box seen, Box target, byte *image, int columns, int rows, int channels,
    const byte *mask, Box masked, int mask_columns, int mask_rows
) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= columns || y >= rows) return;
    bool shown = x >= target.x0 && x < target.x1 && y >= target.y0 && y < target.y1;
    if (shown && mask) {
        const int u = floorf(masked.x0 + (x + .5f) * (masked.x1 - masked.x0) / columns);
        const int v = floorf(masked.y0 + (y + .5f) * (masked.y1 - masked.y0) / rows);
        shown = u >= 0 && u < mask_columns && v >= 0 && v < mask_rows && mask[v * mask_columns + u];
    }
    float values[3];
    for (int plane = 0; plane < 3; plane++)
        values[plane] = shown && (channels == 3 || frame->to_grey[plane] != 0)
            ? mean(frame, plane, seen, x - target.x0, y - target.y0, target.x1 - target.x0, target.y1 - target.y0)
            : 0;
    for (int channel = 0; channel < channels; channel++) {
        const float *mix = channels == 3 ? frame->to_rgb[channel] : frame->to_grey;
        const float value = mix[0] * values[0] + mix[1] * values[1] + mix[2] * values[2] + (channels == 3 ? mix[3] : 0);
        image[(y * columns + x) * channels + channel] = shown ? level(value) : 0;
    }
}

// For each cell of a grey square: its mean, and its summed bends across and down, each at most `steepest`.
extern "C" __global__ void grey_view(const byte *grey, int side, int steepest, byte *cells) {
    const int cell = side / blockDim.x;
    int sum = 0, across = 0, down = 0;
    for (int y = threadIdx.y * cell; y < (threadIdx.y + 1) * cell; y++)
        for (int x = threadIdx.x * cell; x < (threadIdx.x + 1) * cell; x++) {
            const int left = abs(x - 1), right = side - 1 - abs(side - 2 - x);  // mirrored at the edges
            const int above = abs(y - 1), below = side - 1 - abs(side - 2 - y);
            const int here = grey[y * side + x];
            sum += here;
            across += min(abs(grey[y * side + left] + grey[y * side + right] - 2 * here), steepest);
            down += min(abs(grey[above * side + x] + grey[below * side + x] - 2 * here), steepest);
        }
    byte *out = cells + 3 * (threadIdx.y * blockDim.x + threadIdx.x);
    out[0] = level((float)sum / (cell * cell));
    out[1] = across;
    out[2] = down;
}
