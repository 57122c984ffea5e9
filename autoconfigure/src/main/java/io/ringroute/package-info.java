/** The public API of Ringroute. Everything under {@code io.ringroute.internal} may change in any release. */
@NullMarked
package io.ringroute;

import org.jspecify.annotations.NullMarked;
