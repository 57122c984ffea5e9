/** Opens a scope for each request and annotated method, and has it follow the work to other threads and into the log. */
@NullMarked
package io.ringroute.internal.tenant;

import org.jspecify.annotations.NullMarked;
