/** Binds and checks the settings under {@code ringroute}. */
@NullMarked
package io.ringroute.internal.autoconfigure.properties;

import org.jspecify.annotations.NullMarked;
