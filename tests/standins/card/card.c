// Stands in for a USB capture card, under the real FFmpeg. Preloaded, it answers V4L2's requests on the plain files
// in $STANDIN_CARDS, and on no other. Each sends FRAMES frames, the third of them damaged. Then one in a folder named
// "unplugged" is gone, and any other is silent, as a card without a signal. One named "dark" is so from the start.
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FRAMES = 8, BUFFERS = 4, BUFFER_BYTES = 1 << 16, FORMATS = 3, SIZES = 2 };
static const unsigned formats[FORMATS] = {V4L2_PIX_FMT_MJPEG, V4L2_PIX_FMT_YUYV, V4L2_PIX_FMT_YUV420};
static const struct v4l2_frmsize_discrete sizes[SIZES] = {{64, 48}, {128, 96}};
// As on USB 2, the larger size is only fast if it is compressed.
static const struct v4l2_fract intervals[FORMATS][SIZES] = {{{1, 60}, {1, 60}}, {{1, 30}, {1, 5}}, {{1001, 60000}, {1, 5}}};
static struct { unsigned format, size, bytes, sent, queued; } card;

static int fail(int code) { return errno = code, -1; }

static unsigned format_of(unsigned code) {
    for (unsigned format = 0; format < FORMATS; format++)
        if (formats[format] == code) return format;
    return 0;  // a driver answers with one that it has
}

static int dequeue(int fd, const char *path, struct v4l2_buffer *buffer) {
    if (card.sent == FRAMES && strstr(path, "/unplugged/")) return fail(ENODEV);
    if (card.sent == FRAMES || !card.queued || strstr(path, "/dark/"))
        return fcntl(fd, F_GETFL) & O_NONBLOCK ? fail(EAGAIN) : pause();
    static char pixels[BUFFER_BYTES];
    buffer->bytesused = card.bytes;
    memset(pixels, 100 + 10 * card.sent, card.bytes);
    if (formats[card.format] == V4L2_PIX_FMT_MJPEG) {
        FILE *jpeg = fopen(getenv("STANDIN_JPEG"), "rb");
        buffer->bytesused = fread(pixels, 1, sizeof pixels, jpeg);
        fclose(jpeg);
    }
    buffer->index = __builtin_ctz(card.queued);
    card.queued &= ~(1u << buffer->index);
    buffer->flags = card.sent == 2 ? V4L2_BUF_FLAG_ERROR : 0;
    const struct v4l2_fract interval = intervals[card.format][card.size];
    const long micros = 1000000L * card.sent++ * interval.numerator / interval.denominator;
    buffer->timestamp = (struct timeval){500 + micros / 1000000, micros % 1000000};
    return pwrite(fd, pixels, buffer->bytesused, buffer->index * BUFFER_BYTES) < 0 ? -1 : 0;
}

int ioctl(int fd, unsigned long request, void *argument) {
    char link[32], path[4096] = "";
    const char *cards = getenv("STANDIN_CARDS");
    sprintf(link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) < 0 || strncmp(path, cards, strlen(cards)))
        return syscall(SYS_ioctl, fd, request, argument);
    struct v4l2_buffer *buffer = argument;
    switch ((unsigned)request) {
    case VIDIOC_QUERYCAP:
        *(struct v4l2_capability *)argument = (struct v4l2_capability){.capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING};
        return 0;
    case VIDIOC_ENUM_FMT: {
        struct v4l2_fmtdesc *asked = argument;
        if (asked->index >= FORMATS || asked->type != V4L2_BUF_TYPE_VIDEO_CAPTURE) return fail(EINVAL);
        return asked->pixelformat = formats[asked->index], 0;
    }
    case VIDIOC_ENUM_FRAMESIZES: {
        struct v4l2_frmsizeenum *asked = argument;
        if (asked->index >= SIZES) return fail(EINVAL);
        return asked->type = V4L2_FRMSIZE_TYPE_DISCRETE, asked->discrete = sizes[asked->index], 0;
    }
    case VIDIOC_ENUM_FRAMEINTERVALS: {
        struct v4l2_frmivalenum *asked = argument;
        if (asked->index) return fail(EINVAL);
        asked->type = V4L2_FRMIVAL_TYPE_DISCRETE;
        return asked->discrete = intervals[format_of(asked->pixel_format)][asked->width > sizes[0].width], 0;
    }
    case VIDIOC_S_FMT: {
        struct v4l2_pix_format *asked = &((struct v4l2_format *)argument)->fmt.pix;
        card.format = format_of(asked->pixelformat), card.size = asked->width > sizes[0].width;
        *asked = (struct v4l2_pix_format){sizes[card.size].width, sizes[card.size].height, formats[card.format], V4L2_FIELD_NONE};
        return card.bytes = asked->width * asked->height * (asked->pixelformat == V4L2_PIX_FMT_YUV420 ? 3 : 4) / 2, 0;
    }
    case VIDIOC_G_FMT: {  // as uvcvideo, which fills these from the card's colour matching descriptor
        struct v4l2_pix_format *asked = &((struct v4l2_format *)argument)->fmt.pix;
        *asked = (struct v4l2_pix_format){sizes[card.size].width, sizes[card.size].height, formats[card.format], V4L2_FIELD_NONE};
        if (strstr(path, "/bt709/")) asked->colorspace = V4L2_COLORSPACE_SRGB, asked->ycbcr_enc = V4L2_YCBCR_ENC_709;
        return 0;
    }
    case VIDIOC_G_PARM:
    case VIDIOC_S_PARM:
        ((struct v4l2_streamparm *)argument)->parm.capture = (struct v4l2_captureparm){V4L2_CAP_TIMEPERFRAME, 0, intervals[card.format][card.size]};
        return 0;
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
        return card.sent = card.queued = 0, ftruncate(fd, BUFFERS * BUFFER_BYTES);
    case VIDIOC_QUERYBUF: return buffer->length = BUFFER_BYTES, buffer->m.offset = buffer->index * BUFFER_BYTES, 0;
    case VIDIOC_QBUF: return card.queued |= 1u << buffer->index, 0;
    case VIDIOC_DQBUF: return dequeue(fd, path, buffer);
    case VIDIOC_G_INPUT: return *(int *)argument = 0;
    case VIDIOC_ENUMINPUT:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF: return 0;
    default: return fail(ENOTTY);
    }
}
