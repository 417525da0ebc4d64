/* Living with LeakSanitizer, which also sees what drivers and layers allocate. */
#ifndef GPU_SANITIZER_H
#define GPU_SANITIZER_H

/* Brings the check at exit forward, to before Vulkan unloads its drivers: after that, what their
 * globals hold looks leaked. It does nothing in an ordinary build. */
void sanitizer_check_leaks(void);

#endif
