/** The hash rings and ranges that give a key's owner. Placement is a stored format. */
@NullMarked
package io.ringroute.internal.placement.ring;

import org.jspecify.annotations.NullMarked;
