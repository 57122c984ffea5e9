/** Binds the settings and wires the beans. */
@NullMarked
package io.ringroute.internal.autoconfigure;

import org.jspecify.annotations.NullMarked;
