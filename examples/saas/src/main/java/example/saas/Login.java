package example.saas;

import java.util.List;
import org.springframework.security.core.GrantedAuthority;
import org.springframework.security.core.authority.AuthorityUtils;
import org.springframework.security.core.userdetails.UserDetails;

/** Who has logged in. The operator belongs to no tenant. */
record Login(Long userId, Long tenantId, String email, String passwordHash) implements UserDetails {

    @Override
    public String getUsername() {
        return email;
    }

    @Override
    public String getPassword() {
        return passwordHash;
    }

    @Override
    public List<GrantedAuthority> getAuthorities() {
        return AuthorityUtils.createAuthorityList(tenantId == null ? "ROLE_OPERATOR" : "ROLE_USER");
    }

    @Override
    public String toString() {
        return email;
    }
}
