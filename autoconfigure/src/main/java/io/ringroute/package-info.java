/**
 * The public API of Ringroute. Everything under {@code io.ringroute.internal} may change in any release.
 *
 * <p>The exceptions' constructors are API, so that a {@link io.ringroute.TenantSource} or a test double can throw them.
 * The wording of a message is not: tell failures apart by their type.
 */
@NullMarked
package io.ringroute;

import org.jspecify.annotations.NullMarked;
