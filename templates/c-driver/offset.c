// A block layer for a disk whose table is lost: it shows what follows the first MiB, where tools put a first partition.

#include "block_layer.h"

#include <stdlib.h>

#define OFFSET (1024 * 1024)

#define TYPE(name) usbstack_storage_types_##name##_t
#define BELOW(name) usbstack_storage_block_##name
#define OURS(name) exports_usbstack_storage_block_##name

struct exports_usbstack_storage_block_disk_t {
    BELOW(own_disk_t) below;
};

static BELOW(borrow_disk_t) below(OURS(borrow_disk_t) self) {
    return BELOW(borrow_disk)(self->below);
}

static void shrink(TYPE(disk_info) *info) {
    info->start += OFFSET;
    info->size = info->size > OFFSET ? info->size - OFFSET : 0;
}

// An offset that would wrap stays out of range, for the layer below to refuse.
static uint64_t shift(uint64_t offset) {
    return offset > UINT64_MAX - OFFSET ? UINT64_MAX : offset + OFFSET;
}

bool OURS(list_disks)(OURS(selector_t) *selector, OURS(list_disk_info_t) *disks, OURS(error_t) *error) {
    BELOW(list_disk_info_t) units;
    if (!BELOW(list_disks)(selector, &units, error)) {
        return false;
    }
    for (size_t i = 0; i < units.len; i++) {
        shrink(&units.ptr[i]);
    }
    *disks = (OURS(list_disk_info_t)){units.ptr, units.len};
    return true;
}

bool OURS(open)(OURS(disk_id_t) *id, OURS(open_options_t) *options, OURS(own_disk_t) *disk, OURS(error_t) *error) {
    BELOW(own_disk_t) unit;
    if (!BELOW(open)(id, options, &unit, error)) {
        return false;
    }
    OURS(disk_t) *self = malloc(sizeof *self);
    if (!self) {
        abort();
    }
    self->below = unit;
    *disk = OURS(disk_new)(self);
    return true;
}

void OURS(disk_destructor)(OURS(disk_t) *self) {
    BELOW(disk_drop_own)(self->below);
    free(self);
}

void OURS(method_disk_info)(OURS(borrow_disk_t) self, OURS(disk_info_t) *info) {
    BELOW(method_disk_info)(below(self), info);
    shrink(info);
}

bool OURS(method_disk_read)(OURS(borrow_disk_t) self, uint64_t offset, uint32_t length, OURS(form_t) form,
                            OURS(list_extent_t) *next, OURS(chunk_t) *chunk, OURS(error_t) *error) {
    BELOW(list_extent_t) hints = {next->ptr, next->len};
    for (size_t i = 0; i < hints.len; i++) {
        hints.ptr[i].offset = shift(hints.ptr[i].offset);
    }
    bool ok = BELOW(method_disk_read)(below(self), shift(offset), length, form, &hints, chunk, error);
    OURS(list_extent_free)(next);
    return ok;
}

bool OURS(method_disk_write)(OURS(borrow_disk_t) self, uint64_t offset, OURS(payload_t) *data, OURS(error_t) *error) {
    bool ok = BELOW(method_disk_write)(below(self), shift(offset), data, error);
    usbstack_storage_types_payload_free(data);
    return ok;
}

bool OURS(method_disk_flush)(OURS(borrow_disk_t) self, OURS(error_t) *error) {
    return BELOW(method_disk_flush)(below(self), error);
}

// There is no table to record it in.
bool OURS(method_disk_set_format)(OURS(borrow_disk_t) self, block_layer_string_t *format, OURS(error_t) *error) {
    (void)self;
    (void)error;
    block_layer_string_free(format);
    return true;
}
