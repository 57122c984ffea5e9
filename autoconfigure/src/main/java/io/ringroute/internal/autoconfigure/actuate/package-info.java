/** Wires what the actuator endpoint needs from each store. */
@NullMarked
package io.ringroute.internal.autoconfigure.actuate;

import org.jspecify.annotations.NullMarked;
