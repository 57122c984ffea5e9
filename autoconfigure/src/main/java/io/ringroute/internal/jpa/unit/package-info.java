/** A running persistence unit: its tables, the sessions of its scatters, and the self-test of its tenant filter. */
@NullMarked
package io.ringroute.internal.jpa.unit;

import org.jspecify.annotations.NullMarked;
