/* The libnvidia-ml double: the one symbol without which UCX's CUDA transports do not load. */

const char *nvmlErrorString(int status);

const char *nvmlErrorString(int status)
{
    (void)status;
    return "test double";
}
