/** The stored text of the topology record. It is a format: see docs/internals/formats.md. */
@NullMarked
package io.ringroute.internal.placement.format;

import org.jspecify.annotations.NullMarked;
