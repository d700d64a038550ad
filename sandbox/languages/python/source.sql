-- Source that is given as text is written as UTF-8, so a coding line that declares anything else would garble it.
create or replace function runmoat_private.python_hook_check_non_ascii(p_source text)
returns runmoat_private.refusal language sql stable
return (select runmoat_private.invalid(
    'bad_coding_line',
    format('the source''s coding line says %s, but source text is UTF-8', runmoat_private.quoted(coding)),
    'Remove the coding line, or pass the file''s exact bytes in files, as {"base64": ...}.')
          from substring(left(p_source, 512) from '^(?:[^\n]*\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*([-\w.]+)(?![-\w.])')
               as coding
         where coding !~* '^utf[-_]?8');
