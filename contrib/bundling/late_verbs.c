/* Lets a bundled UCX use a node's verbs libraries that are older than those it was built with.
 *
 * These are all the functions of the symbol versions IBVERBS_1.16 and MLX5_1.25 that UCX calls.
 * Each goes to the node's library if that has it. Otherwise it fails with EOPNOTSUPP, as the real
 * one does on an older kernel or NIC, so UCX already knows how to do without. */
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

struct ibv_context;
struct ibv_mr;
struct ibv_pd;

int ibv_query_port_speed(struct ibv_context *context, uint32_t port, uint64_t *speed);
int mlx5dv_get_data_direct_sysfs_path(struct ibv_context *context, char *path, size_t size);
struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
                                    uint64_t iova, int fd, int access, int mlx5_access);

/* The caller is linked to the library, so it stays loaded. */
static void *find_on_node(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD), *function = NULL;
    if (handle) {
        function = dlsym(handle, name);
        dlclose(handle);
    }
    if (!function)
        errno = EOPNOTSUPP;
    return function;
}

int ibv_query_port_speed(struct ibv_context *context, uint32_t port, uint64_t *speed)
{
    __typeof__(ibv_query_port_speed) *real = find_on_node("libibverbs.so.1", __func__);
    return real ? real(context, port, speed) : EOPNOTSUPP;
}

int mlx5dv_get_data_direct_sysfs_path(struct ibv_context *context, char *path, size_t size)
{
    __typeof__(mlx5dv_get_data_direct_sysfs_path) *real = find_on_node("libmlx5.so.1", __func__);
    return real ? real(context, path, size) : EOPNOTSUPP;
}

struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
                                    uint64_t iova, int fd, int access, int mlx5_access)
{
    __typeof__(mlx5dv_reg_dmabuf_mr) *real = find_on_node("libmlx5.so.1", __func__);
    return real ? real(pd, offset, length, iova, fd, access, mlx5_access) : NULL;
}
